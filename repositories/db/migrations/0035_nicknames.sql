-- What a member is called besides their display name. The provenance says who gave it, and where it may show.
CREATE TABLE nicknames (
    provenance_seq BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    member_id      TEXT NOT NULL,
    name           TEXT NOT NULL
);

CREATE INDEX nicknames_by_member ON nicknames (group_id, member_id);

-- Display names that a member has had, and imported names that were tied to them. Like the present one, they have no
-- origin, and hold in the whole group.
CREATE TABLE former_names (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    member_id   TEXT NOT NULL,
    name        TEXT NOT NULL,
    replaced_at BIGINT NOT NULL,
    PRIMARY KEY (group_id, member_id, name)
);
