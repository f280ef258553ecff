-- While a call runs for a direct chat that is linked into another group: the digest of the id of that chat's home.
ALTER TABLE charges ADD COLUMN held_for TEXT NOT NULL DEFAULT '';
