-- Whom a member plays in a conversation from `set_at` on. Earlier rows stay, so that earlier lines keep their speaker.
CREATE TABLE player_characters (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    member_id       TEXT NOT NULL,
    set_at          BIGINT NOT NULL,
    name            TEXT NOT NULL,        -- empty: they stopped playing
    description     TEXT NOT NULL,        -- only the latest row has one
    PRIMARY KEY (group_id, conversation_id, member_id, set_at)
);

-- The message at which a sticky lore entry, or one with a cooldown, was activated.
CREATE TABLE lore_activations (
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    message_seq BIGINT NOT NULL REFERENCES messages (seq) ON DELETE CASCADE,
    entry_hash  TEXT NOT NULL,            -- of its fields, so that an edit ends the effect
    turn_id     TEXT NOT NULL,
    PRIMARY KEY (message_seq, entry_hash)
);

CREATE INDEX lore_activations_by_turn ON lore_activations (group_id, turn_id);
