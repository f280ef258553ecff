-- When each schedule of a plugin last ran in a conversation, or was switched on there.
CREATE TABLE plugin_runs (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    name            TEXT NOT NULL,
    last_at         BIGINT NOT NULL,
    PRIMARY KEY (group_id, conversation_id, name)
);
