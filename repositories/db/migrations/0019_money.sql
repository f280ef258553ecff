DROP TABLE paid_calls;

-- One row for each call that may cost something. Money is in billionths of a US dollar, and days are UTC's.
CREATE TABLE charges (
    id                TEXT PRIMARY KEY,
    group_id          TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    member_id         TEXT NOT NULL,      -- empty: the group as a whole, or someone who was erased
    turn_id           TEXT,
    purpose           TEXT NOT NULL,
    model             TEXT NOT NULL,
    payer             TEXT NOT NULL,
    day               BIGINT NOT NULL,
    held_until        BIGINT NOT NULL,    -- 0 once it is settled. Until then the figures below are estimates,
    held_cost         BIGINT NOT NULL,    -- and these two are the most that it can take
    held_tokens       BIGINT NOT NULL,
    calls             BIGINT NOT NULL,
    cost              BIGINT NOT NULL,
    tokens            BIGINT NOT NULL,
    paid_calls        BIGINT NOT NULL,
    seconds           BIGINT NOT NULL,
    cached_tokens     BIGINT NOT NULL,
    completion_tokens BIGINT NOT NULL,
    units             BIGINT NOT NULL,
    saved             BIGINT NOT NULL,
    assumed_cost      BIGINT NOT NULL,
    estimated_calls   BIGINT NOT NULL
);

CREATE INDEX charges_by_member ON charges (group_id, member_id, day);

CREATE INDEX charges_by_group ON charges (group_id, id);

CREATE INDEX charges_by_turn ON charges (turn_id);

CREATE INDEX charges_held ON charges (held_until) WHERE held_until > 0;

-- The sums that budgets are checked against. No purge, erasure or import changes them.
CREATE TABLE spending_days (
    id         TEXT NOT NULL,             -- a group's, or empty for the installation
    home       TEXT NOT NULL,             -- the digest of the id of the group's server or chat
    member     TEXT NOT NULL,             -- the digest of a member's id, or empty for all members
    day        BIGINT NOT NULL,
    payer      TEXT NOT NULL,
    cost       BIGINT NOT NULL,
    tokens     BIGINT NOT NULL,
    paid_calls BIGINT NOT NULL,
    seconds    BIGINT NOT NULL,
    PRIMARY KEY (id, member, day, payer)
);

CREATE INDEX spending_days_by_home ON spending_days (home, member, day);

-- Which conversation has been told that which limit is reached.
CREATE TABLE limit_notices (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    occasion        TEXT NOT NULL,
    turn_id         TEXT NOT NULL,
    ends_on         BIGINT NOT NULL,
    PRIMARY KEY (group_id, conversation_id, occasion)
);
