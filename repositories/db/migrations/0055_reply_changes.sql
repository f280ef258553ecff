-- A reply can be continued (step 2), edited (step 3), or retried with a direction.
ALTER TABLE redos ADD COLUMN text TEXT NOT NULL DEFAULT '';

ALTER TABLE redos ADD COLUMN member_id TEXT;

ALTER TABLE turns ADD COLUMN step INTEGER NOT NULL DEFAULT 0;

-- A direction, and who gave it, are held only until the turn ends.
ALTER TABLE turns ADD COLUMN direction TEXT NOT NULL DEFAULT '';

ALTER TABLE turns ADD COLUMN director_id TEXT;

-- A version that continues or edits another shares the effects of the first in that line, whose position this is.
ALTER TABLE swipes ADD COLUMN origin INTEGER;

ALTER TABLE swipes ADD COLUMN editor_id TEXT;
