-- Where a remembered item came from. Deleting this row deletes the item.
CREATE TABLE provenance (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    was_open        INTEGER NOT NULL,
    author_id       TEXT NOT NULL,
    turn_id         TEXT,                 -- if a tool wrote it
    created_at      BIGINT NOT NULL
);

CREATE INDEX provenance_by_group ON provenance (group_id);

CREATE TABLE provenance_sources (
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    provenance_seq BIGINT NOT NULL REFERENCES provenance (seq) ON DELETE CASCADE,
    author_id      TEXT NOT NULL,
    message_seq    BIGINT,                -- NULL if it was a command, or retention has taken the message
    revision       INTEGER NOT NULL,
    swipe          INTEGER NOT NULL DEFAULT 0
);

CREATE INDEX provenance_sources_by_item ON provenance_sources (provenance_seq);

CREATE INDEX provenance_sources_by_message ON provenance_sources (message_seq);

-- An item that was removed or replaced, and is kept for a while because /memory undo or a swipe may take that back.
CREATE TABLE retirements (
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    provenance_seq BIGINT NOT NULL REFERENCES provenance (seq) ON DELETE CASCADE,
    member_id      TEXT NOT NULL,
    turn_id        TEXT,                  -- if a tool did it
    retired_at     BIGINT NOT NULL
);

CREATE INDEX retirements_by_item ON retirements (provenance_seq);

CREATE TRIGGER deletion_cascades AFTER DELETE ON messages BEGIN
    DELETE FROM provenance WHERE seq IN (SELECT provenance_seq FROM provenance_sources WHERE message_seq = old.seq);
END;

CREATE TRIGGER edit_invalidates AFTER UPDATE OF revision ON messages BEGIN
    DELETE FROM provenance WHERE seq IN (
        SELECT provenance_seq FROM provenance_sources WHERE message_seq = new.seq AND revision <> new.revision);
END;

-- A row is one version of a fact. An audience sees the newest version that it may see.
CREATE TABLE facts (
    provenance_seq BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id             TEXT NOT NULL,
    text           TEXT NOT NULL,
    subject_id     TEXT,                  -- NULL: it is about the group
    speaker_id     TEXT NOT NULL,         -- who said it; an editor is the version's author instead
    is_extracted   INTEGER NOT NULL,
    is_pending     INTEGER NOT NULL
);

CREATE INDEX facts_by_id ON facts (group_id, id);

-- A row is one top-level key of the notes. A restricted conversation may have its own value for a key.
CREATE TABLE notes (
    provenance_seq BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    key            TEXT NOT NULL,
    value          TEXT NOT NULL
);

CREATE INDEX notes_by_key ON notes (group_id, key);

CREATE TABLE working_parts (
    provenance_seq  BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    scene_id        TEXT NOT NULL,        -- empty: the conversation's fallback
    part            TEXT NOT NULL,
    value           TEXT NOT NULL
);

CREATE INDEX working_parts_by_holder ON working_parts (group_id, conversation_id, scene_id, part);

-- Work on a conversation's messages after `after_seq`, which needs a model and so is done in the background.
CREATE TABLE jobs (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    kind            TEXT NOT NULL,
    after_seq       BIGINT NOT NULL,
    backlog         INTEGER NOT NULL,
    due_at          BIGINT NOT NULL,
    attempts        INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (group_id, conversation_id, kind)
);

CREATE INDEX jobs_by_due ON jobs (due_at);
