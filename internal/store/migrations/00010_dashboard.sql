-- +goose Up
-- Logins to the dashboard, and the links that lead to one. Each lasts no longer than its token.
CREATE TABLE sessions (
    digest       TEXT PRIMARY KEY,
    token_digest TEXT NOT NULL,
    project      TEXT NOT NULL,
    is_link      BOOLEAN NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX sessions_by_token ON sessions (token_digest, expires_at);

-- What each change was planned to do, for people to read. The plan itself goes when the change ends.
CREATE TABLE plan_summaries (
    change_id TEXT PRIMARY KEY,
    body      TEXT NOT NULL
);
