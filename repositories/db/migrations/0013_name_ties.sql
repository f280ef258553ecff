-- Whose a name in an imported file is. It outlives the member's erasure, so that a later import cannot undo that.
CREATE TABLE name_ties (
    group_id  TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    name_id   TEXT NOT NULL,              -- made from a hash of the name, which is not kept
    member_id TEXT NOT NULL,
    PRIMARY KEY (group_id, name_id)
);
