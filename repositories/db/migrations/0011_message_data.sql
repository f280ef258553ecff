-- All that one namespace keeps on one version of a message.
CREATE TABLE message_data (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    swipe       INTEGER NOT NULL,
    namespace   TEXT NOT NULL,
    version     INTEGER NOT NULL,         -- how many of the namespace's migrations it has been through
    entries     TEXT NOT NULL,            -- a JSON object
    PRIMARY KEY (message_seq, swipe, namespace)
);

CREATE TABLE message_recaps (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    message_seq     BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    swipe           INTEGER NOT NULL,
    text            TEXT NOT NULL DEFAULT '',
    prefill         TEXT NOT NULL DEFAULT '', -- the words that the model was told to begin with; not a part of `text`
    reasoning       TEXT NOT NULL DEFAULT '',
    error           TEXT NOT NULL DEFAULT '',
    is_included     INTEGER NOT NULL DEFAULT 0, -- it was in the conversation's latest prompt
    is_excluded     INTEGER NOT NULL DEFAULT 0,
    is_edited       INTEGER NOT NULL DEFAULT 0,
    is_outdated     INTEGER NOT NULL DEFAULT 0, -- a person wrote it, and the message has been edited since
    is_due          INTEGER NOT NULL DEFAULT 0, -- the model has yet to write it
    editor_id       TEXT,
    PRIMARY KEY (message_seq, swipe)
);

CREATE INDEX message_recaps_by_conversation ON message_recaps (group_id, conversation_id, message_seq);

-- Where /reset last drew a line. No recap from before it goes into a prompt.
CREATE TABLE recap_floors (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    sent_at         BIGINT NOT NULL,
    seq             BIGINT NOT NULL,
    PRIMARY KEY (group_id, conversation_id)
);

-- A recap that waited while its message was hidden or on another swipe is taken up when that comes back.
CREATE TRIGGER recaps_follow_their_message AFTER UPDATE OF revision, swipe, hidden_by ON messages BEGIN
    UPDATE message_recaps SET text = '', prefill = '', reasoning = '', error = '', is_included = 0
    WHERE message_seq = new.seq AND swipe = new.swipe AND new.revision <> old.revision AND is_edited = 0;
    UPDATE message_recaps SET is_outdated = 1, is_included = 0
    WHERE message_seq = new.seq AND swipe = new.swipe AND new.revision <> old.revision AND text <> '';
    INSERT INTO jobs (group_id, conversation_id, kind, after_seq, backlog, due_at)
    SELECT group_id, conversation_id, 'message_recaps', 0, 1, 0 FROM message_recaps
    WHERE message_seq = new.seq AND swipe = new.swipe AND is_due = 1 ON CONFLICT DO NOTHING;
END;
