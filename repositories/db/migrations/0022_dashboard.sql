-- The names of the tools that a turn was offered and of those that it called, as JSON.
ALTER TABLE turns ADD COLUMN tool_use TEXT NOT NULL DEFAULT '{}';

CREATE INDEX turns_by_time ON turns (group_id, created_at);

-- The latest revision that may have edited, deleted or hidden something. A prompt from before it is not shown.
ALTER TABLE group_revisions ADD COLUMN retraction BIGINT NOT NULL DEFAULT 0;
