-- The messages and documents that a reply cites, as JSON.
ALTER TABLE turns ADD COLUMN citations TEXT NOT NULL DEFAULT '[]';

ALTER TABLE swipes ADD COLUMN citations TEXT NOT NULL DEFAULT '[]';
