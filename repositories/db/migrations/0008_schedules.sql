ALTER TABLE members ADD COLUMN zone TEXT;

ALTER TABLE members ADD COLUMN zone_set_at BIGINT NOT NULL DEFAULT 0;

-- Reminders, and prompts with which the bot starts a conversation. The provenance says whose they are, and where.
CREATE TABLE schedules (
    provenance_seq BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id       TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id             TEXT NOT NULL,
    kind           TEXT NOT NULL,
    text           TEXT NOT NULL,
    due_at         BIGINT NOT NULL,
    zone           TEXT NOT NULL,
    rule           TEXT NOT NULL,              -- an iCalendar rule in the zone's wall time, or empty
    gap            BIGINT NOT NULL,            -- or else the time between two occurrences, or 0
    is_random      INTEGER NOT NULL,
    phrase         TEXT NOT NULL,
    wake_at        BIGINT NOT NULL,            -- later than due_at while it is claimed, or waits for another try
    attempts       INTEGER NOT NULL DEFAULT 0,
    sending_since  BIGINT,                     -- a send has begun, and how it ended is not known
    window_after   BIGINT,                     -- it waits for a reply window that was opened after this
    trouble        TEXT,
    fired_at       BIGINT NOT NULL DEFAULT 0,
    unheard        INTEGER NOT NULL DEFAULT 0, -- firings since a person last spoke
    UNIQUE (group_id, id)
);

CREATE INDEX schedules_by_wake ON schedules (wake_at);

-- A delivered reminder is the bot's message, but a member's words. It is erased with them.
ALTER TABLE messages ADD COLUMN posted_for TEXT;

CREATE INDEX messages_by_posted_for ON messages (group_id, posted_for) WHERE posted_for IS NOT NULL;
