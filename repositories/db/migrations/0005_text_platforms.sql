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

-- Messages that the platform took, and later could not deliver. The news may come before the part is written down.
CREATE TABLE failed_sends (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    platform_id TEXT NOT NULL,
    failure     TEXT NOT NULL,
    PRIMARY KEY (group_id, platform_id)
);

-- Files that came with messages.
CREATE TABLE media (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id          TEXT NOT NULL,            -- also names the file in the group's folder
    message_seq BIGINT UNIQUE REFERENCES messages (seq) ON DELETE SET NULL, -- NULL: the file is due for removal
    source_id   TEXT,                     -- what the platform calls it; NULL once it needs no fetching
    size        BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, id)
);

CREATE INDEX media_to_fetch ON media (group_id) WHERE source_id IS NOT NULL;

-- The Cloud API's chats in which the bot may write, which it may for a day after it last heard from them.
CREATE TABLE reply_windows (
    conversation_id TEXT PRIMARY KEY,
    recipient       TEXT NOT NULL,        -- the address that they last wrote from
    is_group        INTEGER NOT NULL,
    message_id      TEXT NOT NULL,
    opened_at       BIGINT NOT NULL
);

-- The ids under which a platform has shown one person, and the one that they are known by.
CREATE TABLE person_aliases (
    alias     TEXT PRIMARY KEY,
    person_id TEXT NOT NULL
);
