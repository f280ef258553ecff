-- How often a group has called paid tools on the last day that it did. A row outlives a purge of its group.
CREATE TABLE paid_calls (
    id    TEXT PRIMARY KEY,
    day   BIGINT NOT NULL,
    count INTEGER NOT NULL
);
