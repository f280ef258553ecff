-- A folder of `locales`, if they have chosen one.
ALTER TABLE members ADD COLUMN language TEXT;

ALTER TABLE members ADD COLUMN language_set_at BIGINT NOT NULL DEFAULT 0;

CREATE INDEX members_with_a_language ON members (group_id, id, language) WHERE language IS NOT NULL;
