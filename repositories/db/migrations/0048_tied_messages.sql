-- The imported name that a message had before that name was tied to a member, so that the tie can be undone. The name
-- is kept with the message, and so is erased with it.
ALTER TABLE messages ADD COLUMN tied_name_id TEXT;

ALTER TABLE messages ADD COLUMN tied_name TEXT;

CREATE INDEX messages_by_tied_name ON messages (group_id, tied_name_id) WHERE tied_name_id IS NOT NULL;
