-- +goose Up
-- Who has done what. The ids sort by time.
CREATE TABLE audit (
    id         TEXT PRIMARY KEY,
    project    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    targets    TEXT NOT NULL,
    body       TEXT NOT NULL
);
CREATE INDEX audit_by_project ON audit (project, id);
CREATE INDEX audit_by_age ON audit (created_at);

-- What each named set has applied, and so may prune.
CREATE TABLE set_members (
    project  TEXT NOT NULL,
    set_name TEXT NOT NULL,
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (project, kind, name, set_name)
);
