-- +goose Up
-- Users' own secrets, each with its newest value. A cluster keeps copies of the values that it uses among its secrets.
CREATE TABLE user_secrets (
    project TEXT NOT NULL,
    name    TEXT NOT NULL,
    sealed  BYTEA NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (project, name)
);
