-- The bot by itself has no row. Its id is `default`, which a message or a turn has as NULL.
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

-- The name is the one that it had then, and outlasts the persona.
ALTER TABLE messages ADD COLUMN persona_id TEXT;

ALTER TABLE messages ADD COLUMN persona_name TEXT;

CREATE INDEX messages_by_persona ON messages (group_id, conversation_id, persona_id, sent_at)
    WHERE persona_id IS NOT NULL;

-- The ids of those who are to answer, in order and with spaces between.
ALTER TABLE triggers ADD COLUMN lineup TEXT NOT NULL DEFAULT '';

ALTER TABLE turns ADD COLUMN persona_id TEXT;

-- If it follows another persona's turn: the first of their round, which holds the questions.
ALTER TABLE turns ADD COLUMN lead_id TEXT;

-- JSON: where it stands in its round. Empty for a turn that stands alone.
ALTER TABLE turns ADD COLUMN round TEXT NOT NULL DEFAULT '';

-- Only this persona knows it. NULL: all do.
ALTER TABLE facts ADD COLUMN known_to TEXT;

-- No key is unique, so that two ids of one person can be merged.
CREATE TABLE spotlights (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    member_id       TEXT NOT NULL,
    persona_id      TEXT NOT NULL,
    position        INTEGER NOT NULL
);

CREATE INDEX spotlights_by_member ON spotlights (group_id, member_id);

-- Rewards and corrections. The member who gave one is the author of its provenance row.
CREATE TABLE conditioning (
    provenance_seq BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    persona_id     TEXT NOT NULL,
    kind           TEXT NOT NULL,
    reason         TEXT NOT NULL
);

CREATE INDEX conditioning_by_persona ON conditioning (group_id, persona_id);

-- The installation's own webhook in each Discord channel where a persona has spoken.
CREATE TABLE discord_webhooks (
    channel_id   TEXT PRIMARY KEY,
    id           TEXT NOT NULL,
    sealed_token TEXT NOT NULL
);
