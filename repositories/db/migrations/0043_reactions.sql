-- Lets a turn tell without a query that none of its messages has a reaction or a vote.
ALTER TABLE messages ADD COLUMN has_reactions INTEGER NOT NULL DEFAULT 0;

CREATE TABLE polls (
    message_seq  BIGINT PRIMARY KEY REFERENCES messages (seq) ON DELETE CASCADE,
    group_id     TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    options      TEXT NOT NULL,           -- JSON: each label, by the key that a vote names
    most_choices INTEGER NOT NULL,
    is_numbered  INTEGER NOT NULL,        -- it is plain text, and people answer with a number
    is_secret    INTEGER NOT NULL,        -- nobody may see its counts until it closes
    is_closed    INTEGER NOT NULL DEFAULT 0,
    turn_id      TEXT                     -- swiping this turn away undoes it
);

CREATE INDEX polls_by_turn ON polls (group_id, turn_id);

-- Emoji and votes. A count is the sum of the weights.
CREATE TABLE reactions (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    kind        TEXT NOT NULL,
    member_id   TEXT NOT NULL,            -- empty: all those whom the platform has counted but not named
    choice      TEXT NOT NULL,
    weight      INTEGER NOT NULL,         -- 0: taken back, and kept so that a redelivery changes nothing
    event_id    TEXT,                     -- deleting this event takes it back
    reacted_at  BIGINT NOT NULL,
    PRIMARY KEY (message_seq, kind, member_id, choice)
);

CREATE INDEX reactions_by_member ON reactions (group_id, member_id);

CREATE INDEX reactions_by_event ON reactions (group_id, event_id) WHERE event_id IS NOT NULL;

CREATE TRIGGER reactions_mark_their_message AFTER INSERT ON reactions BEGIN
    UPDATE messages SET has_reactions = 1 WHERE seq = new.message_seq AND has_reactions = 0;
END;
