-- The keys and endpoints that a group or one of its members has brought.
CREATE TABLE model_keys (
    id          TEXT PRIMARY KEY,
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    member_id   TEXT,          -- NULL: the group's own
    name        TEXT NOT NULL,
    provider    TEXT NOT NULL,
    model       TEXT NOT NULL, -- that it was tested with, and that answers its member
    host        TEXT,          -- NULL: the provider's own address
    sealed_url  TEXT,
    sealed_keys TEXT NOT NULL,
    learned     TEXT NOT NULL, -- JSON: the models that it lists, and those that admins have registered
    added_at    BIGINT NOT NULL
);

CREATE INDEX model_keys_by_group ON model_keys (group_id);

-- The reasoning behind a version of a reply, for a provider that wants it back in later turns.
CREATE TABLE reasonings (
    group_id     TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq  BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    swipe        INTEGER NOT NULL,
    question_seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    origin       TEXT NOT NULL, -- the model
    text         TEXT NOT NULL,
    PRIMARY KEY (message_seq, swipe)
);

CREATE INDEX reasonings_by_question ON reasonings (question_seq);

CREATE TRIGGER reasonings_follow_their_question AFTER UPDATE OF revision ON messages
WHEN new.revision <> old.revision BEGIN
    DELETE FROM reasonings WHERE question_seq = new.seq;
END;
