-- When a deleted message was sent, if that is known. A WhatsApp export has no ids, so only this keeps it out.
ALTER TABLE tombstones ADD COLUMN sent_at BIGINT;
