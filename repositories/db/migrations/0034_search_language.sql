-- All that is stored so far was indexed as English. Each group's language is found in the background.
ALTER TABLE search_groups ADD COLUMN language TEXT NOT NULL DEFAULT 'en';

-- While the language changes, messages have their terms in both.
ALTER TABLE search_groups ADD COLUMN next_language TEXT;

-- How many more messages to index before the language is detected again.
ALTER TABLE search_groups ADD COLUMN until_detection BIGINT NOT NULL DEFAULT 0;

-- The messages before this position have yet to be reindexed. NULL if none has.
ALTER TABLE search_groups ADD COLUMN reindex_before_at BIGINT;

ALTER TABLE search_groups ADD COLUMN reindex_before_seq BIGINT;

ALTER TABLE documents ADD COLUMN language TEXT NOT NULL DEFAULT 'en';
