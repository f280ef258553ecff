-- When a deleted message was sent, if it was heard live. A WhatsApp export has no ids, so only this keeps it out.
ALTER TABLE tombstones ADD COLUMN sent_at BIGINT;
