-- Servers whose conversations have yet to be checked for what happened while the bot was not connected.
CREATE TABLE absences (
    home_id     TEXT PRIMARY KEY,
    since       BIGINT NOT NULL,          -- the bot was still listening then
    returned_at BIGINT NOT NULL
);

-- Parts of a timeline that were missed, and that the messages stored after them would otherwise hide.
CREATE TABLE gaps (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    page_cursor     TEXT NOT NULL,        -- the platform's, for the next page to read. Empty: the newest page
    since           BIGINT NOT NULL,
    retry_at        BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, conversation_id, page_cursor)
);

-- A group's latest backfill.
CREATE TABLE backfills (
    group_id   TEXT PRIMARY KEY REFERENCES groups (id) ON DELETE CASCADE,
    home_id    TEXT NOT NULL,
    channel_id TEXT NOT NULL,             -- empty for all
    since      BIGINT NOT NULL,
    started_at BIGINT NOT NULL,           -- later messages are not its concern
    state      TEXT NOT NULL
);

CREATE TABLE backfill_conversations (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    stage           TEXT NOT NULL,
    since           BIGINT NOT NULL,      -- for a thread, its channel's limit counts too
    page_cursor     TEXT,                 -- NULL until the first page is read
    unread_until    BIGINT NOT NULL,
    messages        BIGINT NOT NULL DEFAULT 0, -- how many were added
    retry_at        BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, conversation_id)
);

CREATE INDEX backfill_conversations_in_order ON backfill_conversations (group_id, stage, unread_until DESC);
