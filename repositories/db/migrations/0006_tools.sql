-- How often a group has called paid tools on the last day that it did. A row outlives a purge of its group.
CREATE TABLE paid_calls (
    id    TEXT PRIMARY KEY,
    day   BIGINT NOT NULL,
    count INTEGER NOT NULL
);

-- A restricted conversation may have its own value for a key. An audience sees the newest that it may see.
CREATE TABLE plugin_data (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    plugin          TEXT NOT NULL,
    member_id       TEXT NOT NULL,        -- empty: it is the group's
    key             TEXT NOT NULL,
    value           TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    was_open        INTEGER NOT NULL
);

CREATE INDEX plugin_data_by_key ON plugin_data (group_id, plugin, member_id, key);
