-- Triggers keep search in step with `messages`, however they are written. Adding one costs only a row in a queue.

CREATE TABLE search_groups (
    id              INTEGER PRIMARY KEY AUTOINCREMENT, -- begins each of the group's tokens, so no two groups share one
    group_id        TEXT NOT NULL UNIQUE REFERENCES groups (id) ON DELETE CASCADE,
    indexed         BIGINT NOT NULL,                   -- how many messages
    embedding_space TEXT                               -- what made the group's vectors; NULL if nothing has
);

-- Only on sqlite. The rowid is the message's seq.
CREATE VIRTUAL TABLE message_index USING fts5 (tokens, tokenize = 'ascii', detail = none, columnsize = 0);

-- Only on postgresql.
CREATE TABLE message_index (rowid BIGINT PRIMARY KEY, tokens TSVECTOR NOT NULL);

-- Only on postgresql. Every search reads the whole list of pending entries, so it is kept short.
CREATE INDEX message_index_by_token ON message_index USING GIN (tokens) WITH (gin_pending_list_limit = 256);

CREATE TABLE unindexed_messages (
    group_id TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    seq      BIGINT NOT NULL,
    PRIMARY KEY (group_id, seq)
) WITHOUT ROWID;

CREATE TABLE unembedded_messages (
    group_id TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    seq      BIGINT NOT NULL,
    PRIMARY KEY (group_id, seq)
) WITHOUT ROWID;

CREATE TABLE message_vectors (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,        -- tells a reader which are new
    group_id TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    seq      BIGINT NOT NULL UNIQUE REFERENCES messages (seq) ON DELETE CASCADE,
    vector   BLOB NOT NULL
);

CREATE INDEX message_vectors_by_group ON message_vectors (group_id, id);

CREATE INDEX messages_by_reply ON messages (group_id, conversation_id, reply_to) WHERE reply_to IS NOT NULL;

CREATE TRIGGER search_follows_insert AFTER INSERT ON messages BEGIN
    INSERT INTO unindexed_messages (group_id, seq) VALUES (new.group_id, new.seq);
END;

CREATE TRIGGER search_follows_update AFTER UPDATE OF group_id, author_id, text, sent_at ON messages BEGIN
    UPDATE search_groups SET indexed = indexed - 1
    WHERE group_id = old.group_id AND EXISTS (SELECT 1 FROM message_index WHERE rowid = old.seq);
    DELETE FROM message_index WHERE rowid = old.seq;
    DELETE FROM message_vectors WHERE seq = old.seq;
    DELETE FROM unembedded_messages WHERE group_id = old.group_id AND seq = old.seq;
    DELETE FROM unindexed_messages WHERE group_id = old.group_id AND seq = old.seq;
    INSERT INTO unindexed_messages (group_id, seq) VALUES (new.group_id, new.seq);
END;

CREATE TRIGGER search_follows_delete AFTER DELETE ON messages BEGIN
    UPDATE search_groups SET indexed = indexed - 1
    WHERE group_id = old.group_id AND EXISTS (SELECT 1 FROM message_index WHERE rowid = old.seq);
    DELETE FROM message_index WHERE rowid = old.seq;
    DELETE FROM unembedded_messages WHERE group_id = old.group_id AND seq = old.seq;
    DELETE FROM unindexed_messages WHERE group_id = old.group_id AND seq = old.seq;
END;

INSERT INTO unindexed_messages (group_id, seq) SELECT group_id, seq FROM messages;
