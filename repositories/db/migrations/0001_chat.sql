-- Ids are opaque text, times are UTC milliseconds, and flags are 0 or 1.

CREATE TABLE installation_state (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE groups (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL,
    home_id     TEXT,                     -- the server or chat that the group grew from
    created_at  BIGINT NOT NULL,
    is_archived INTEGER NOT NULL DEFAULT 0
);

-- Tells each process whose cached data another has changed. A row outlives its group.
CREATE TABLE group_revisions (
    id       TEXT PRIMARY KEY,
    revision BIGINT NOT NULL UNIQUE
);

CREATE TABLE last_revision (revision BIGINT NOT NULL);

INSERT INTO last_revision VALUES (0);

-- Only on postgresql.
CREATE TRIGGER revisions_are_announced AFTER UPDATE ON last_revision BEGIN
    NOTIFY kith_revisions;
END;

CREATE TABLE mappings (
    conversation_id TEXT PRIMARY KEY,
    group_id        TEXT,                 -- NULL: unlinked on purpose, and never mapped again by itself
    group_name      TEXT NOT NULL,
    group_home_id   TEXT,                 -- with the name, enough to make the group again if its rows are lost
    mapped_at       BIGINT NOT NULL,
    history_from    BIGINT NOT NULL,      -- what was said earlier belongs to another group, or to none
    guest_id        TEXT,                 -- it holds only while this person is in the group's home
    is_suspended    INTEGER NOT NULL DEFAULT 0 -- the bot has been removed from there, and may come back
);

CREATE INDEX mappings_by_group ON mappings (group_id);

CREATE TABLE invites (
    code_hash   TEXT PRIMARY KEY,
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    makes_open  INTEGER NOT NULL,
    is_personal INTEGER NOT NULL,         -- from the direct chat of someone who is no owner
    expires_at  BIGINT NOT NULL
);

CREATE TABLE conversations (
    group_id      TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id            TEXT NOT NULL,
    name          TEXT NOT NULL,
    home_id       TEXT NOT NULL,
    home_name     TEXT NOT NULL,
    follows_id    TEXT,                      -- a public thread is as open as this conversation
    is_direct     INTEGER NOT NULL,
    is_open       INTEGER NOT NULL,
    declared_open INTEGER,                   -- an admin's word, which overrides the platform's
    window_at     BIGINT NOT NULL DEFAULT 0, -- the model's view of the timeline starts after (window_at, window_seq)
    window_seq    BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, id)
);

CREATE INDEX conversations_by_id ON conversations (id);

CREATE INDEX conversations_by_home ON conversations (home_id);

CREATE INDEX conversations_by_followed ON conversations (follows_id);

CREATE TABLE members (
    group_id  TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id        TEXT NOT NULL,
    name      TEXT NOT NULL,
    named_at  BIGINT NOT NULL,            -- so that an old message cannot bring back an old name
    kind      TEXT NOT NULL,
    opted_out INTEGER NOT NULL DEFAULT 0,
    opted_at  BIGINT NOT NULL DEFAULT 0,  -- so that an earlier opt-in which arrives later changes nothing
    erased_at BIGINT NOT NULL DEFAULT 0,  -- a tombstone for all that they said up to then
    PRIMARY KEY (group_id, id)
);

CREATE TABLE messages (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    platform_id     TEXT NOT NULL,
    author_id       TEXT NOT NULL,
    text            TEXT NOT NULL,
    sent_at         BIGINT NOT NULL,
    reply_to        TEXT,
    was_open        INTEGER NOT NULL,
    revision        INTEGER NOT NULL DEFAULT 0,
    edited_at       BIGINT NOT NULL DEFAULT 0,
    disposition     TEXT NOT NULL,
    rule            TEXT NOT NULL,
    swipe           INTEGER NOT NULL DEFAULT 0, -- the version that `text` is
    hidden_by       TEXT,                 -- what took it out of the context, and may bring it back
    UNIQUE (group_id, conversation_id, platform_id)
);

CREATE INDEX messages_in_order ON messages (group_id, conversation_id, sent_at, seq);

CREATE INDEX messages_by_time ON messages (group_id, sent_at);

CREATE INDEX messages_hidden ON messages (group_id, hidden_by) WHERE hidden_by IS NOT NULL;

-- Deleted messages, so that neither a redelivery nor an import brings one back.
CREATE TABLE tombstones (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    platform_id     TEXT NOT NULL,
    PRIMARY KEY (group_id, conversation_id, platform_id)
);

CREATE TABLE turns (
    id              TEXT PRIMARY KEY,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    state           TEXT NOT NULL,
    horizon_at      BIGINT NOT NULL,      -- the turn sees the timeline as it stood when it was planned
    horizon_seq     BIGINT NOT NULL,
    window_at       BIGINT NOT NULL,
    window_seq      BIGINT NOT NULL,
    first_id        TEXT,                 -- if it redoes a reply: the turn that holds the questions, or else itself
    role            INTEGER,              -- of whoever asked for that
    previous_swipe  INTEGER,              -- what to go back to if it comes up with nothing
    is_withdrawn    INTEGER NOT NULL DEFAULT 0, -- what its tools did does not count
    attempts        INTEGER NOT NULL DEFAULT 1,
    text            TEXT NOT NULL DEFAULT '', -- held only while the turn is delivering
    ending          TEXT,
    failure         TEXT,
    marks           TEXT NOT NULL DEFAULT '', -- small signs under the reply, one a line
    sends_begun     INTEGER NOT NULL DEFAULT 0,
    prompt_report   TEXT NOT NULL DEFAULT '{}',
    message_seq     BIGINT REFERENCES messages (seq) ON DELETE SET NULL,
    created_at      BIGINT NOT NULL,
    finished_at     BIGINT
);

CREATE INDEX turns_unfinished ON turns (conversation_id) WHERE finished_at IS NULL;

CREATE INDEX turns_by_message ON turns (message_seq);

CREATE TABLE triggers (
    conversation_id TEXT NOT NULL,
    platform_id     TEXT NOT NULL,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq     BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    role            INTEGER NOT NULL,
    turn_id         TEXT REFERENCES turns (id) ON DELETE CASCADE, -- NULL while it waits
    PRIMARY KEY (conversation_id, platform_id, group_id)
);

CREATE INDEX triggers_by_turn ON triggers (turn_id, conversation_id);

CREATE INDEX triggers_by_message ON triggers (message_seq);

-- The platform messages that a turn sent. Together they are one message of the timeline.
CREATE TABLE reply_parts (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    platform_id     TEXT NOT NULL,
    turn_id         TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    position        INTEGER,              -- NULL: it shows an earlier version, and cannot be changed
    PRIMARY KEY (group_id, conversation_id, platform_id)
);

CREATE INDEX reply_parts_by_turn ON reply_parts (turn_id, position);

-- The versions of a reply, once it has been redone. Until then its message is its only one.
CREATE TABLE swipes (
    group_id     TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq  BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    position     INTEGER NOT NULL,
    turn_id      TEXT,                    -- that wrote it
    text         TEXT NOT NULL,
    ending       TEXT NOT NULL,
    failure      TEXT,
    marks        TEXT NOT NULL DEFAULT '',
    is_discarded INTEGER NOT NULL DEFAULT 0, -- it failed, and takes its questions out of the context
    created_at   BIGINT NOT NULL,
    PRIMARY KEY (message_seq, position)
);

-- Wishes for another version of a reply, which wait like triggers.
CREATE TABLE redos (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    message_seq     BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    step            INTEGER NOT NULL,     -- -1 or 1: an existing version. 0: a new one
    role            INTEGER NOT NULL,
    asked_at        BIGINT NOT NULL
);

-- What an unfinished turn's tools have done, so that recovery does not do it again.
CREATE TABLE tool_effects (
    group_id TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    turn_id  TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    call_key TEXT NOT NULL,
    result   TEXT NOT NULL,
    PRIMARY KEY (turn_id, call_key)
);

CREATE TABLE settings (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,        -- empty for the whole group
    key             TEXT NOT NULL,
    value           TEXT NOT NULL,
    PRIMARY KEY (group_id, conversation_id, key)
);
