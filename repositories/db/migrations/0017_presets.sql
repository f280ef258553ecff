CREATE TABLE presets (
    group_id  TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id        TEXT NOT NULL,
    name      TEXT NOT NULL,
    prompts   TEXT NOT NULL,              -- this and the next two are JSON
    samplers  TEXT NOT NULL,
    formats   TEXT NOT NULL,
    is_active INTEGER NOT NULL,           -- of several that are, the one with the latest stamp counts
    stamp     BIGINT NOT NULL,            -- the group's revision when it was added
    PRIMARY KEY (group_id, id)
);
