-- A Matrix room that is a second door to a conversation. None of these tables holds a name or a word.

CREATE TABLE bridge_offers (
    code_hash       TEXT PRIMARY KEY,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    room_id         TEXT NOT NULL,        -- the only one in which the code works
    expires_at      BIGINT NOT NULL
);

CREATE TABLE bridges (
    room_id         TEXT PRIMARY KEY,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    linked_at       BIGINT NOT NULL,
    relayed_seq     BIGINT NOT NULL,      -- the timeline is relayed to the room up to this message
    relayed_at      BIGINT NOT NULL,      -- the latest time among those
    UNIQUE (group_id, conversation_id)
);

-- Events of the room that have yet to cross.
CREATE TABLE bridge_arrivals (
    seq         INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    room_id     TEXT NOT NULL REFERENCES bridges (room_id) ON DELETE CASCADE,
    event_id    TEXT NOT NULL,
    sends_begun INTEGER NOT NULL DEFAULT 0,
    begun_at    BIGINT NOT NULL DEFAULT 0, -- of the last of them
    UNIQUE (room_id, event_id)
);

-- What the bot has posted on one side for a message of the other.
CREATE TABLE bridge_copies (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    room_id     TEXT NOT NULL REFERENCES bridges (room_id) ON DELETE CASCADE,
    copy_id     TEXT NOT NULL,
    original_id TEXT NOT NULL,
    is_inbound  INTEGER NOT NULL,         -- the original is in the room, and the copy in the conversation
    is_file     INTEGER NOT NULL,
    position    INTEGER NOT NULL,
    sent_at     BIGINT NOT NULL,          -- of the original
    message_seq BIGINT REFERENCES messages (seq) ON DELETE SET NULL, -- NULL: it is gone, or has yet to be admitted
    revision    INTEGER NOT NULL,         -- with the swipe, the version that it shows
    swipe       INTEGER NOT NULL,
    PRIMARY KEY (room_id, copy_id)
);

CREATE INDEX bridge_copies_by_original ON bridge_copies (room_id, original_id);

CREATE INDEX bridge_copies_by_message ON bridge_copies (message_seq);

CREATE INDEX bridge_copies_by_time ON bridge_copies (room_id, sent_at);
