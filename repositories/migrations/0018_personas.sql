-- The bot by itself has no row. Wherever a persona's id may be NULL, that stands for the bot.
CREATE TABLE personas (
    group_id         TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id               TEXT NOT NULL,
    name             TEXT NOT NULL,
    prompt           TEXT NOT NULL,
    post_history     TEXT NOT NULL,       -- instructions that follow the conversation
    image_tags       TEXT NOT NULL,
    attributes       TEXT NOT NULL,       -- this and the next three are JSON lists of texts
    sample_dialogues TEXT NOT NULL,
    trigger_words    TEXT NOT NULL,
    greetings        TEXT NOT NULL,
    avatar_url       TEXT NOT NULL,
    card             TEXT NOT NULL,       -- JSON: the other fields of the character card that it came from
    PRIMARY KEY (group_id, id)
);

-- Each has a file that is named by its id.
CREATE TABLE persona_avatars (
    group_id   TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    persona_id TEXT NOT NULL,
    id         TEXT NOT NULL,
    size       BIGINT NOT NULL,
    PRIMARY KEY (group_id, persona_id),
    FOREIGN KEY (group_id, persona_id) REFERENCES personas (group_id, id) ON DELETE CASCADE
);
