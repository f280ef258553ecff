-- How a member wants to be drawn. The member is the author of the provenance row, so erasing them deletes it.
CREATE TABLE appearances (
    provenance_seq BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    tags           TEXT NOT NULL
);

CREATE INDEX appearances_by_group ON appearances (group_id);
