CREATE TABLE documents (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id              TEXT NOT NULL,        -- also names the original in the group's folder
    conversation_id TEXT NOT NULL,
    was_open        INTEGER NOT NULL,
    uploader_id     TEXT NOT NULL,
    name            TEXT NOT NULL,
    size            BIGINT NOT NULL,
    digest          TEXT NOT NULL,        -- SHA-256 of the original
    passages        INTEGER NOT NULL,
    added_at        BIGINT NOT NULL,
    PRIMARY KEY (group_id, id)
);

CREATE TABLE document_passages (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    document_id TEXT NOT NULL,
    position    INTEGER NOT NULL,
    page        INTEGER,
    text        TEXT NOT NULL,
    PRIMARY KEY (group_id, document_id, position),
    FOREIGN KEY (group_id, document_id) REFERENCES documents (group_id, id) ON DELETE CASCADE
);

-- The search index. One row for each term of a document, not of a passage, keeps the write lock short.
CREATE TABLE document_terms (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    document_id TEXT NOT NULL,
    term        BIGINT NOT NULL,          -- a hash, so that the index holds no word
    positions   TEXT NOT NULL,            -- JSON: the passage of each occurrence
    PRIMARY KEY (group_id, document_id, term),
    FOREIGN KEY (group_id, document_id) REFERENCES documents (group_id, id) ON DELETE CASCADE
);
