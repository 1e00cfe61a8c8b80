-- Both SQLite and PostgreSQL run this file as it is. A body column holds the record as JSON;
-- the other columns are what it is looked up by.

-- +goose Up
CREATE TABLE clusters (
    uid     TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (project, name)
);

CREATE TABLE revisions (
    cluster_uid TEXT NOT NULL REFERENCES clusters ON DELETE CASCADE,
    number      BIGINT NOT NULL,
    body        TEXT NOT NULL,
    PRIMARY KEY (cluster_uid, number)
);

-- Changes outlive their cluster.
CREATE TABLE changes (
    id              TEXT PRIMARY KEY,
    cluster_uid     TEXT NOT NULL,
    project         TEXT NOT NULL,
    cluster_name    TEXT NOT NULL,
    number          BIGINT NOT NULL,
    idempotency_key TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    finished        BOOLEAN NOT NULL,
    body            TEXT NOT NULL,
    UNIQUE (cluster_uid, number),
    UNIQUE (project, cluster_name, idempotency_key)
);

CREATE TABLE plans (
    change_id   TEXT PRIMARY KEY REFERENCES changes,
    cluster_uid TEXT NOT NULL REFERENCES clusters ON DELETE CASCADE,
    body        TEXT NOT NULL
);

CREATE TABLE progress (
    change_id TEXT NOT NULL REFERENCES changes,
    sequence  BIGINT NOT NULL,
    body      TEXT NOT NULL,
    PRIMARY KEY (change_id, sequence)
);

CREATE TABLE nodes (
    id          TEXT PRIMARY KEY,
    cluster_uid TEXT NOT NULL REFERENCES clusters ON DELETE CASCADE,
    body        TEXT NOT NULL
);
CREATE INDEX nodes_by_cluster ON nodes (cluster_uid);

CREATE TABLE saved_logs (
    cluster_uid TEXT PRIMARY KEY REFERENCES clusters ON DELETE CASCADE,
    body        TEXT NOT NULL
);

CREATE TABLE secrets (
    scope  TEXT NOT NULL,
    name   TEXT NOT NULL,
    sealed BYTEA NOT NULL,
    PRIMARY KEY (scope, name)
);

CREATE TABLE tokens (
    name   TEXT PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    body   TEXT NOT NULL
);

-- The by_ columns are what images are sorted by.
CREATE TABLE images (
    id                  TEXT PRIMARY KEY,
    owner               TEXT NOT NULL,
    visibility          TEXT NOT NULL,
    digest              TEXT NOT NULL,
    by_id               BYTEA NOT NULL,
    by_name             BYTEA NOT NULL,
    by_status           BYTEA NOT NULL,
    by_container_format BYTEA NOT NULL,
    by_disk_format      BYTEA NOT NULL,
    by_size             BIGINT NOT NULL,
    by_created_at       BIGINT NOT NULL,
    by_updated_at       BIGINT NOT NULL,
    body                TEXT NOT NULL
);
CREATE INDEX images_by_age ON images (by_created_at, by_id);
CREATE INDEX images_by_name ON images (by_name, by_id);

-- One row for each distinct value at each path of an image's metadata.
CREATE TABLE image_values (
    path     BYTEA NOT NULL,
    value    BYTEA NOT NULL,
    image_id TEXT NOT NULL REFERENCES images ON DELETE CASCADE,
    PRIMARY KEY (path, value, image_id)
);
CREATE INDEX image_values_by_image ON image_values (image_id, path, value);

-- A reference is an image's id or its digest.
CREATE TABLE image_uses (
    cluster_uid TEXT NOT NULL REFERENCES clusters ON DELETE CASCADE,
    reference   TEXT NOT NULL,
    PRIMARY KEY (cluster_uid, reference)
);

CREATE TABLE volumes (
    id      TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    body    TEXT NOT NULL
);

CREATE TABLE snapshots (
    id      TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    digest  TEXT NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (project, name)
);

CREATE TABLE flavors (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
INSERT INTO flavors (id, body) VALUES
    ('1', '{"id":"1","name":"m1.tiny","vcpus":1,"ram":512}'),
    ('2', '{"id":"2","name":"m1.small","vcpus":1,"ram":2048}'),
    ('3', '{"id":"3","name":"m1.medium","vcpus":2,"ram":4096}'),
    ('4', '{"id":"4","name":"m1.large","vcpus":4,"ram":8192}'),
    ('5', '{"id":"5","name":"m1.xlarge","vcpus":8,"ram":16384}');

-- The project of a default that all projects share is ''.
CREATE TABLE templates (
    id      TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    kind    TEXT NOT NULL,
    name    TEXT NOT NULL,
    body    TEXT NOT NULL,
    UNIQUE (project, kind, name)
);

CREATE TABLE set_reports (
    sync_id    TEXT NOT NULL,
    set_name   TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (sync_id, set_name)
);
CREATE INDEX set_reports_by_age ON set_reports (created_at);

CREATE TABLE config_maps (
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE script_logs (
    cluster_uid   TEXT NOT NULL REFERENCES clusters ON DELETE CASCADE,
    change_number BIGINT NOT NULL,
    stage         BIGINT NOT NULL,
    batch         BIGINT NOT NULL,
    body          TEXT NOT NULL,
    PRIMARY KEY (cluster_uid, change_number, stage, batch)
);

CREATE TABLE reactors (
    project TEXT PRIMARY KEY,
    body    TEXT NOT NULL
);

CREATE TABLE formulas (
    project TEXT PRIMARY KEY REFERENCES reactors ON DELETE CASCADE,
    sealed  BYTEA NOT NULL
);

CREATE TABLE saves (
    project TEXT NOT NULL REFERENCES reactors ON DELETE CASCADE,
    name    TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE actions (
    project    TEXT NOT NULL,
    id         TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    finished   BOOLEAN NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (project, id)
);
CREATE INDEX actions_by_age ON actions (project, started_at);

CREATE TABLE events (
    project  TEXT NOT NULL,
    position BIGINT NOT NULL,
    packed   BYTEA NOT NULL,
    PRIMARY KEY (project, position)
);
