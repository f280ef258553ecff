-- A document's passages are embedded in order and in one space, so its last row tells how far that has come.
CREATE TABLE document_vectors (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    document_id TEXT NOT NULL,
    position    INTEGER NOT NULL,
    space       TEXT NOT NULL,
    vectors     BLOB NOT NULL,            -- one for each statement of the passage, end to end
    PRIMARY KEY (group_id, document_id, position),
    FOREIGN KEY (group_id, document_id) REFERENCES documents (group_id, id) ON DELETE CASCADE
);
