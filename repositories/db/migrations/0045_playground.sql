-- The answers to commands that were given in the dashboard's playground. They are no part of the timeline.
CREATE TABLE command_answers (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    id              TEXT NOT NULL,        -- chosen by the browser, so that a command which is sent again runs once
    viewer_id       TEXT NOT NULL,        -- who was signed in
    command         TEXT NOT NULL,        -- without its options, which may hold a secret
    asked_at        BIGINT NOT NULL,
    text            TEXT,                 -- NULL while the command runs
    is_error        INTEGER NOT NULL DEFAULT 0,
    is_private      INTEGER NOT NULL DEFAULT 1,
    buttons         TEXT NOT NULL DEFAULT '[]',
    file_name       TEXT,
    file            BLOB,
    PRIMARY KEY (group_id, conversation_id, id)
);
