CREATE TABLE lorebooks (
    group_id   TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id         TEXT NOT NULL,
    name       TEXT NOT NULL,
    persona_id TEXT,                      -- NULL: it is for everyone
    is_enabled INTEGER NOT NULL,
    options    TEXT NOT NULL,             -- JSON: a card's `character_book`, without its entries
    stamp      BIGINT NOT NULL,           -- the group's revision when its entries last changed
    PRIMARY KEY (group_id, id),
    FOREIGN KEY (group_id, persona_id) REFERENCES personas (group_id, id) ON DELETE CASCADE
);

CREATE TABLE lore (
    group_id TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id       TEXT NOT NULL,
    book_id  TEXT NOT NULL,
    position INTEGER NOT NULL,            -- in its book
    fields   TEXT NOT NULL,               -- JSON, as in a `character_book`
    PRIMARY KEY (group_id, id),
    FOREIGN KEY (group_id, book_id) REFERENCES lorebooks (group_id, id) ON DELETE CASCADE
);

CREATE INDEX lore_by_book ON lore (group_id, book_id, position);
