-- No key is unique, so that two ids of one person can be merged. Of two rules that then disagree, the denial holds.
CREATE TABLE access_rules (
    group_id   TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    feature    TEXT NOT NULL,             -- what the rule is about, as in `chat` or `tool:web_search`
    kind       TEXT NOT NULL,             -- of its subject: member, role or channel
    subject_id TEXT NOT NULL,
    label      TEXT NOT NULL,             -- never a person's name, which erasure would have to find
    allows     INTEGER NOT NULL
);

CREATE INDEX access_rules_by_group ON access_rules (group_id, feature);

CREATE TABLE cooldowns (
    group_id   TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    scope      TEXT NOT NULL,
    subject_id TEXT NOT NULL,             -- a member, a conversation, or empty for the group
    started_at BIGINT NOT NULL,
    ends_at    BIGINT NOT NULL
);

CREATE INDEX cooldowns_by_subject ON cooldowns (group_id, scope, subject_id);
