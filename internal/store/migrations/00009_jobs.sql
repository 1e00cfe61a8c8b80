-- +goose Up
CREATE TABLE jobs (
    id         TEXT PRIMARY KEY,
    project    TEXT NOT NULL,
    cluster    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    finished   BOOLEAN NOT NULL,
    body       TEXT NOT NULL
);
CREATE INDEX jobs_by_project ON jobs (project, created_at);
CREATE INDEX jobs_by_cluster ON jobs (project, cluster, created_at);
CREATE INDEX open_jobs ON jobs (project) WHERE NOT finished;

CREATE TABLE job_output (
    job_id       TEXT NOT NULL REFERENCES jobs (id),
    sequence     BIGINT NOT NULL,
    stream       TEXT NOT NULL,
    start_offset BIGINT NOT NULL,
    end_offset   BIGINT NOT NULL,
    data         BYTEA NOT NULL,
    PRIMARY KEY (job_id, sequence)
);
CREATE INDEX job_output_by_end ON job_output (job_id, stream, end_offset);

-- The job library: uploads, binaries, templates and sources.
CREATE TABLE job_items (
    id        TEXT PRIMARY KEY,
    project   TEXT NOT NULL,
    kind      TEXT NOT NULL,
    is_public BOOLEAN NOT NULL,
    digest    TEXT NOT NULL,
    sealed    BYTEA NOT NULL,
    body      TEXT NOT NULL
);
CREATE INDEX job_items_by_project ON job_items (project, kind);

-- What a project has set for a plugin through Sahara's API.
CREATE TABLE plugin_labels (
    project TEXT NOT NULL,
    plugin  TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (project, plugin)
);
