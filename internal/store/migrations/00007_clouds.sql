-- +goose Up
CREATE TABLE clouds (
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    sealed  BYTEA NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (project, name)
);

-- What Caravan has asked a cloud for. A row is written before the request, and stays until the thing is known to be gone.
CREATE TABLE cloud_claims (
    id        TEXT PRIMARY KEY,
    project   TEXT NOT NULL,
    cloud     TEXT NOT NULL,
    owner     TEXT NOT NULL,
    unsettled BOOLEAN NOT NULL,
    body      TEXT NOT NULL,
    FOREIGN KEY (project, cloud) REFERENCES clouds ON DELETE CASCADE
);
CREATE INDEX cloud_claims_by_cloud ON cloud_claims (project, cloud);
CREATE INDEX cloud_claims_by_owner ON cloud_claims (owner);
CREATE INDEX cloud_claims_by_unsettled ON cloud_claims (unsettled);
