-- The names of the tools that a turn was offered and of those that it called, as JSON.
ALTER TABLE turns ADD COLUMN tool_use TEXT NOT NULL DEFAULT '{}';

CREATE INDEX turns_by_time ON turns (group_id, created_at);
