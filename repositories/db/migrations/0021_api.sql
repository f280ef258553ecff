CREATE TABLE api_tokens (
    id           TEXT PRIMARY KEY,
    group_id     TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    secret_hash  TEXT NOT NULL UNIQUE,
    name         TEXT NOT NULL,
    is_read_only INTEGER NOT NULL,
    created_at   BIGINT NOT NULL
);

CREATE INDEX api_tokens_by_group ON api_tokens (group_id);

-- Milliseconds by stage, as JSON.
ALTER TABLE turns ADD COLUMN stage_times TEXT NOT NULL DEFAULT '{}';
