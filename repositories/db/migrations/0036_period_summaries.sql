-- A summary of a run of one conversation's messages. It is found by a hash of them, and so only by a reader who may see
-- every one of them just as it was, and no other between them.
CREATE TABLE period_summaries (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    first_at        BIGINT NOT NULL,
    last_at         BIGINT NOT NULL,
    fingerprint     TEXT NOT NULL,
    points          TEXT NOT NULL,        -- JSON: each one's text, and the seq of the message that it cites
    UNIQUE (group_id, fingerprint)
);

CREATE INDEX period_summaries_by_time ON period_summaries (group_id, conversation_id, last_at, first_at);

CREATE TRIGGER deletion_drops_period_summaries AFTER DELETE ON messages BEGIN
    DELETE FROM period_summaries WHERE group_id = old.group_id AND conversation_id = old.conversation_id
    AND last_at >= old.sent_at AND first_at <= old.sent_at;
END;

CREATE TRIGGER change_drops_period_summaries AFTER UPDATE OF text, author_id, sent_at, hidden_by ON messages BEGIN
    DELETE FROM period_summaries WHERE group_id = old.group_id AND conversation_id = old.conversation_id
    AND last_at >= old.sent_at AND first_at <= old.sent_at;
END;

CREATE TRIGGER opt_out_drops_period_summaries AFTER UPDATE OF opted_out ON members WHEN new.opted_out = 1 BEGIN
    DELETE FROM period_summaries WHERE group_id = new.group_id AND EXISTS (
        SELECT 1 FROM messages m WHERE m.group_id = new.group_id AND m.conversation_id = period_summaries.conversation_id
        AND m.sent_at BETWEEN period_summaries.first_at AND period_summaries.last_at AND m.author_id = new.id);
END;
