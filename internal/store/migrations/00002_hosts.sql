-- +goose Up
-- The claim is in columns, so that one UPDATE both tests and takes it. Both ids are of nodes, or ''.
CREATE TABLE hosts (
    project      TEXT NOT NULL,
    name         TEXT NOT NULL,
    reserved_for TEXT NOT NULL DEFAULT '',
    reserved_by  TEXT NOT NULL DEFAULT '',
    node         TEXT NOT NULL DEFAULT '',
    fenced       BOOLEAN NOT NULL DEFAULT FALSE,
    sealed_keys  BYTEA NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (project, name)
);
CREATE INDEX hosts_by_node ON hosts (node);

-- A row outlives its volume's record until the data has been deleted from the host.
CREATE TABLE host_volumes (
    id      TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    host    TEXT NOT NULL,
    FOREIGN KEY (project, host) REFERENCES hosts ON DELETE CASCADE
);
CREATE INDEX host_volumes_by_host ON host_volumes (project, host);
