-- Names an item in every installation, so that an import knows it again.
ALTER TABLE provenance ADD COLUMN uid TEXT;

UPDATE provenance SET uid = lower(hex(randomblob(8)));

CREATE UNIQUE INDEX provenance_by_uid ON provenance (group_id, uid);

CREATE TRIGGER provenance_gets_a_uid AFTER INSERT ON provenance WHEN new.uid IS NULL BEGIN
    UPDATE provenance SET uid = lower(hex(randomblob(8))) WHERE seq = new.seq;
END;

-- What an unfinished import has written, so that it can be taken back, even after a crash.
CREATE TABLE import_steps (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    group_id   TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    table_name TEXT NOT NULL,
    of_files   INTEGER NOT NULL,          -- the keys name files, each of which goes unless it has a row
    keys       TEXT NOT NULL              -- JSON
);
