-- What each /reset changed, so that it can be undone.
CREATE TABLE resets (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    number          INTEGER NOT NULL,     -- within its conversation
    role            INTEGER NOT NULL,     -- the least that may undo it
    window_at       BIGINT NOT NULL,      -- this and the next three are as they were before it
    window_seq      BIGINT NOT NULL,
    floor_at        BIGINT NOT NULL,
    floor_seq       BIGINT NOT NULL,
    ended_scene     TEXT,
    left_out_scenes TEXT NOT NULL,        -- JSON: their ids
    is_undone       INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, conversation_id, number)
);

-- The preset in use becomes a setting, so that each conversation can have its own.
INSERT INTO settings (group_id, conversation_id, key, value)
SELECT group_id, '', 'preset', '"' || id || '"' FROM presets p
WHERE id = (SELECT id FROM presets a WHERE a.group_id = p.group_id AND a.is_active = 1 ORDER BY a.stamp DESC LIMIT 1);

ALTER TABLE presets DROP COLUMN is_active;

-- The only conversation in which a book applies. Empty: all of them.
ALTER TABLE lorebooks ADD COLUMN conversation_id TEXT NOT NULL DEFAULT '';
