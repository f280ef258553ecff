-- What has been made of the files that came with messages.
CREATE TABLE attachment_readings (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    position    INTEGER NOT NULL,
    listing     TEXT NOT NULL,            -- the names of all the message's files; an edit that changes them voids the row
    kind        TEXT NOT NULL,
    text        TEXT NOT NULL,            -- a description, a transcript, or a document's text
    line        TEXT NOT NULL,            -- what was added to the message's text for it
    problem     TEXT NOT NULL,
    tries       INTEGER NOT NULL,
    PRIMARY KEY (message_seq, position)
);

CREATE INDEX attachment_readings_by_group ON attachment_readings (group_id);
