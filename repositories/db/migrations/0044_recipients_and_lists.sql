-- Whom a reminder is for, if that is another member than the one who set it.
ALTER TABLE schedules ADD COLUMN recipient_id TEXT;

ALTER TABLE schedules ADD COLUMN is_for_everyone INTEGER NOT NULL DEFAULT 0;

-- Empty if the row is the key's whole value. Otherwise the value is one item of a list: open, ticked or removed.
ALTER TABLE notes ADD COLUMN item_state TEXT NOT NULL DEFAULT '';
