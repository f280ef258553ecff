-- The typed commands that have been run, so that a redelivery runs none again.
CREATE TABLE command_receipts (
    conversation_id TEXT NOT NULL,
    platform_id     TEXT NOT NULL,
    sent_at         BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, platform_id)
);

-- Chats that belong to no group, for the owner to choose from. Nothing that was said in them is kept.
CREATE TABLE seen_chats (
    id              TEXT PRIMARY KEY,
    name            TEXT NOT NULL,
    is_direct       INTEGER NOT NULL,
    seen_at         BIGINT NOT NULL,
    is_owed_welcome INTEGER NOT NULL DEFAULT 0 -- it was enabled from outside, and has yet to be told
);
