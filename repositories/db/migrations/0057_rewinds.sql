-- A rewind hides what followed a message. Its id stands in `hidden_by` of those messages, until it is undone.
CREATE TABLE rewinds (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id              TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    number          INTEGER NOT NULL,     -- within its conversation
    role            INTEGER NOT NULL,     -- the least that may undo it
    after_at        BIGINT NOT NULL,      -- the last message that stays
    after_seq       BIGINT NOT NULL,
    since           BIGINT NOT NULL,      -- a message from between these two times is hidden even if it arrives later
    until           BIGINT NOT NULL,
    window_at       BIGINT NOT NULL,      -- this and the next three are as they were before it
    window_seq      BIGINT NOT NULL,
    floor_at        BIGINT NOT NULL,
    floor_seq       BIGINT NOT NULL,
    left_out_scenes TEXT NOT NULL,        -- JSON: the ids of those that the resets which it suspends had left out
    unextracted_seq BIGINT,               -- fact extraction had yet to read the messages after this one
    rewound_by      TEXT,                 -- a later rewind that went further back, and has to be undone first
    is_undone       INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, id)
);

CREATE INDEX rewinds_in_force ON rewinds (group_id, conversation_id, until) WHERE is_undone = 0;

ALTER TABLE resets ADD COLUMN rewound_by TEXT;

ALTER TABLE scenes ADD COLUMN rewound_by TEXT;

DROP INDEX scenes_open;

CREATE UNIQUE INDEX scenes_open ON scenes (group_id, conversation_id) WHERE ended_at IS NULL AND rewound_by IS NULL;
