-- With `sharing`, an index alone tells how many messages an audience may see.
DROP INDEX messages_in_order;

CREATE INDEX messages_in_order ON messages (group_id, conversation_id, sent_at, seq, sharing);

-- The condition is true of all messages. Only a statement that repeats it uses the index, so SQLite, which has no
-- statistics, does not prefer it where a conversation's order is the better way in.
CREATE INDEX messages_by_author ON messages (group_id, author_id, sent_at, conversation_id, sharing)
    WHERE author_id <> '';

-- Finds the failed replies, which a count leaves out.
CREATE INDEX messages_without_text ON messages (group_id) WHERE text = '';
