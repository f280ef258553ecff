-- When the platform takes the message out of its chat. NULL: never.
ALTER TABLE messages ADD COLUMN expires_at BIGINT;

CREATE INDEX messages_by_expiry ON messages (group_id, expires_at) WHERE expires_at IS NOT NULL;
