-- The audience rule follows a server's permissions. repositories/audience.py explains the numbers.

-- Rows never change, so a number always means the same people.
CREATE TABLE permission_sets (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    number      INTEGER NOT NULL,
    permissions TEXT NOT NULL,
    token       TEXT NOT NULL,            -- random. The last row's tells whether a cached copy of them all is current
    PRIMARY KEY (group_id, number)
);

ALTER TABLE groups ADD COLUMN members_role_id TEXT;

CREATE INDEX groups_by_home ON groups (home_id);

ALTER TABLE conversations ADD COLUMN parent_id TEXT;

ALTER TABLE conversations ADD COLUMN declared_at BIGINT NOT NULL DEFAULT 0;

ALTER TABLE conversations RENAME COLUMN is_open TO access;

UPDATE conversations SET parent_id = follows_id, access = CASE
    WHEN id NOT LIKE 'discord%' OR is_direct = 1 OR home_id = id THEN CASE
        WHEN access = 0 THEN 2
        WHEN declared_open = 1 AND EXISTS (
            SELECT 1 FROM groups WHERE id = conversations.group_id AND home_id <> conversations.home_id) THEN 2
        ELSE 4 END
    WHEN home_id = (SELECT home_id FROM groups WHERE id = conversations.group_id) THEN CASE
        WHEN id NOT IN (SELECT conversation_id FROM mappings) AND EXISTS (
            SELECT 1 FROM messages m WHERE m.group_id = conversations.group_id AND m.conversation_id = conversations.id
            AND m.rule = 'imported' AND m.was_open = 1) THEN 3
        ELSE 1 END
    WHEN access = 1 AND id NOT IN (SELECT conversation_id FROM mappings WHERE group_id = conversations.group_id) THEN 3
    ELSE 2 END;

-- When a channel was declared open is not known, so its first message that was shared stands for that.
UPDATE conversations SET declared_at = COALESCE(
    (SELECT MIN(m.sent_at) FROM messages m WHERE m.group_id = conversations.group_id
     AND m.conversation_id = conversations.id AND m.rule <> 'imported' AND m.was_open = 1),
    (SELECT mapped_at FROM mappings WHERE conversation_id = conversations.id), 0)
WHERE declared_open = 1 AND access = 1;

DROP INDEX conversations_by_followed;

CREATE INDEX conversations_by_parent ON conversations (parent_id);

ALTER TABLE messages RENAME COLUMN was_open TO sharing;

-- What a server's channel said now follows its permissions, unless an admin had restricted it. All else that was kept
-- in one conversation stays there.
UPDATE messages SET sharing = -1 WHERE sharing = 0 AND (rule = 'imported' OR NOT EXISTS (
    SELECT 1 FROM conversations c
    LEFT JOIN conversations followed ON followed.group_id = c.group_id AND followed.id = c.follows_id
    WHERE c.group_id = messages.group_id AND c.id = messages.conversation_id AND c.access = 1
    AND COALESCE(c.declared_open, followed.declared_open, 1) = 1));

ALTER TABLE provenance RENAME COLUMN was_open TO sharing;

ALTER TABLE provenance ADD COLUMN access INTEGER;

UPDATE provenance SET sharing = -1 WHERE sharing = 0;

ALTER TABLE documents RENAME COLUMN was_open TO sharing;

ALTER TABLE documents ADD COLUMN access INTEGER;

UPDATE documents SET sharing = -1 WHERE sharing = 0;

ALTER TABLE plugin_data RENAME COLUMN was_open TO sharing;

UPDATE plugin_data SET sharing = -1 WHERE sharing = 0;
