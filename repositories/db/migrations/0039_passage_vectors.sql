-- Short messages are embedded together, and their vector is stored under the first. A message with a vector of its own
-- has no row here.
CREATE TABLE passage_messages (
    group_id  TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    seq       BIGINT PRIMARY KEY,
    first_seq BIGINT NOT NULL
);

CREATE INDEX passage_messages_by_passage ON passage_messages (first_seq);

CREATE INDEX passage_messages_by_group ON passage_messages (group_id);

CREATE TRIGGER passage_follows_update AFTER UPDATE OF group_id, author_id, text, sent_at ON messages BEGIN
    DELETE FROM passage_messages WHERE first_seq = (SELECT first_seq FROM passage_messages WHERE seq = old.seq);
END;

CREATE TRIGGER passage_follows_delete AFTER DELETE ON messages BEGIN
    DELETE FROM passage_messages WHERE first_seq = (SELECT first_seq FROM passage_messages WHERE seq = old.seq);
END;

-- The vector holds something of each message, so it goes with any of them. Those that remain are embedded again.
CREATE TRIGGER vector_follows_passage AFTER DELETE ON passage_messages BEGIN
    DELETE FROM message_vectors WHERE seq = old.first_seq;
    INSERT INTO unembedded_messages (group_id, seq)
    SELECT m.group_id, m.seq FROM messages m JOIN groups g ON g.id = m.group_id
    WHERE m.seq = old.seq AND NOT EXISTS (SELECT 1 FROM unindexed_messages WHERE group_id = m.group_id AND seq = m.seq)
    ON CONFLICT DO NOTHING;
END;
