-- The members for whom Kith wrote a message, such as those whom a reply answers. It is hidden and erased with each.
CREATE TABLE addressees (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    member_id   TEXT NOT NULL,
    PRIMARY KEY (message_seq, member_id)
);

CREATE INDEX addressees_by_member ON addressees (group_id, member_id);

CREATE INDEX messages_of_the_bot ON messages (group_id) WHERE author_id = 'self';

-- Erasures and purges that have been asked for and are not finished. A row outlives its group.
CREATE TABLE erasures (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id     TEXT NOT NULL,
    step         TEXT NOT NULL,           -- the next one
    requested_at BIGINT NOT NULL,
    documents    TEXT NOT NULL            -- JSON: the ids of deleted documents, whose files may still be there
);

-- The last purge of each group, so that a restore can repeat it. A row outlives its group.
CREATE TABLE purges (
    group_id  TEXT PRIMARY KEY,
    purged_at BIGINT NOT NULL
);

-- Nothing that the member said before this is added. Opting in used to set `erased_at` for that purpose.
ALTER TABLE members ADD COLUMN opted_in_at BIGINT NOT NULL DEFAULT 0;

-- An erasure leaves no earlier message, unless it was cut short: then it has left no name.
UPDATE members SET opted_in_at = erased_at + 1, erased_at = 0
WHERE erased_at > 0 AND name <> '' AND EXISTS (
    SELECT 1 FROM messages m
    WHERE m.group_id = members.group_id AND m.author_id = members.id AND m.sent_at <= members.erased_at);

INSERT INTO addressees (group_id, message_seq, member_id)
SELECT group_id, seq, posted_for FROM messages WHERE posted_for IS NOT NULL
UNION
SELECT t.group_id, t.message_seq, question.author_id FROM turns t
JOIN triggers ON triggers.turn_id = COALESCE(t.lead_id, t.id)
JOIN messages question ON question.seq = triggers.message_seq
WHERE t.message_seq IS NOT NULL;

DROP INDEX messages_by_posted_for;

ALTER TABLE messages DROP COLUMN posted_for;

-- A reply whose questions are gone may have answered anyone who has since been erased or opted out.
INSERT INTO addressees (group_id, message_seq, member_id)
SELECT DISTINCT m.group_id, m.seq, a.id FROM members a
JOIN messages m ON m.group_id = a.group_id AND m.author_id = 'self'
WHERE (a.erased_at > 0 OR a.opted_out = 1) AND (m.sent_at <= a.erased_at OR a.opted_out = 1 AND m.sent_at <= a.opted_at)
AND EXISTS (SELECT 1 FROM turns WHERE message_seq = m.seq)
AND NOT EXISTS (SELECT 1 FROM addressees WHERE message_seq = m.seq);

-- What a turn posts beside its reply has the same time as the reply.
INSERT INTO addressees (group_id, message_seq, member_id)
SELECT DISTINCT aside.group_id, aside.seq, t.member_id FROM messages aside
JOIN messages reply ON reply.group_id = aside.group_id AND reply.conversation_id = aside.conversation_id
    AND reply.sent_at = aside.sent_at
JOIN addressees t ON t.message_seq = reply.seq
WHERE aside.author_id = 'self' AND aside.rule = 'aside'
ON CONFLICT DO NOTHING;

INSERT INTO provenance_sources (group_id, provenance_seq, author_id, revision)
SELECT DISTINCT s.group_id, s.provenance_seq, a.id, 0 FROM members a
JOIN addressees t ON t.group_id = a.group_id AND t.member_id = a.id
JOIN provenance_sources s ON s.message_seq = t.message_seq
WHERE a.opted_out = 1
AND NOT EXISTS (SELECT 1 FROM provenance_sources WHERE provenance_seq = s.provenance_seq AND author_id = a.id);

-- Earlier erasures left those replies, and the copies in the folder of backups.
INSERT INTO erasures (group_id, step, requested_at, documents)
SELECT group_id, 'messages', MAX(erased_at), '[]' FROM members WHERE erased_at > 0 GROUP BY group_id;
