-- Who is signed in to the dashboard. The owner's rows have no group and no member.
CREATE TABLE dashboard_sessions (
    secret_hash     TEXT PRIMARY KEY,
    group_id        TEXT REFERENCES groups (id) ON DELETE CASCADE,
    member_id       TEXT NOT NULL,
    member_name     TEXT NOT NULL,
    role            INTEGER NOT NULL,
    conversation_id TEXT NOT NULL,
    signature       TEXT NOT NULL,
    expires_at      BIGINT NOT NULL
);

CREATE INDEX dashboard_sessions_by_member ON dashboard_sessions (group_id, member_id);

-- Why the job's last attempt failed, if it did.
ALTER TABLE jobs ADD COLUMN failure TEXT NOT NULL DEFAULT '';
