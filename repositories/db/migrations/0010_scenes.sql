-- A scene runs from the last break that is not hidden to its own, which follows the message at (ended_at, end_seq).
CREATE TABLE scenes (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    id              TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    opened_at       BIGINT NOT NULL,
    ended_at        BIGINT,
    end_seq         BIGINT,
    name            TEXT NOT NULL DEFAULT '',
    named_by        TEXT,                 -- the member whose words the name is
    is_hidden       INTEGER NOT NULL DEFAULT 0, -- its break does not count, so it is a part of the next scene
    is_collapsed    INTEGER NOT NULL DEFAULT 0,
    is_included     INTEGER NOT NULL DEFAULT 1, -- in the running recap
    metadata        TEXT NOT NULL DEFAULT '{}', -- what an imported file said of its recap, to be exported again
    PRIMARY KEY (group_id, id)
);

CREATE UNIQUE INDEX scenes_open ON scenes (group_id, conversation_id) WHERE ended_at IS NULL;

CREATE INDEX scenes_in_order ON scenes (group_id, conversation_id, ended_at, end_seq);

-- The messages that the model has searched for a break.
CREATE TABLE break_checks (
    message_seq BIGINT PRIMARY KEY REFERENCES messages (seq) ON DELETE CASCADE,
    group_id    TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE
);

CREATE TRIGGER swipe_clears_checks AFTER UPDATE OF swipe ON messages WHEN new.swipe <> old.swipe BEGIN
    DELETE FROM break_checks WHERE message_seq IN (
        SELECT seq FROM messages WHERE group_id = new.group_id AND conversation_id = new.conversation_id
        AND (sent_at, seq) >= (new.sent_at, new.seq));
END;

-- The stretches of a timeline that are worth recapping. No model is paid to read anything outside them.
CREATE TABLE recap_spans (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    with_imported   INTEGER NOT NULL,
    after_at        BIGINT NOT NULL,
    after_seq       BIGINT NOT NULL,
    through_at      BIGINT NOT NULL,
    through_seq     BIGINT NOT NULL,
    PRIMARY KEY (group_id, conversation_id, with_imported, after_at, after_seq)
);

-- A row is one version of the recap of a stretch: of a passage of messages, of a scene, or of the story so far.
CREATE TABLE recaps (
    provenance_seq  BIGINT PRIMARY KEY REFERENCES provenance (seq) ON DELETE CASCADE,
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    conversation_id TEXT NOT NULL,
    kind            TEXT NOT NULL,
    scene_id        TEXT NOT NULL,        -- empty unless it is a scene's
    version         INTEGER NOT NULL,
    preference      INTEGER NOT NULL,     -- of a scene's versions that hold, the one with the highest is current
    after_at        BIGINT NOT NULL,
    after_seq       BIGINT NOT NULL,
    through_at      BIGINT NOT NULL,
    through_seq     BIGINT NOT NULL,
    -- Lists the messages that it tells of, unless it was made of other recaps. It is the recap's own provenance, except
    -- where a person wrote the text: that must outlast a change to those messages.
    basis_seq       BIGINT REFERENCES provenance (seq) ON DELETE SET NULL,
    hash            TEXT NOT NULL,        -- of what it was made of
    text            TEXT NOT NULL,
    is_edited       INTEGER NOT NULL,
    model           TEXT NOT NULL,
    prompt          TEXT NOT NULL,        -- the task alone, without the material
    metadata        TEXT NOT NULL
);

CREATE INDEX recaps_by_conversation ON recaps (group_id, conversation_id, kind, scene_id);

CREATE INDEX recaps_by_basis ON recaps (basis_seq);

-- Inserting here asks for a job, so that code and triggers do it in one way.
CREATE VIEW job_requests AS SELECT group_id, conversation_id, kind FROM jobs;

CREATE TRIGGER job_requested INSTEAD OF INSERT ON job_requests BEGIN
    INSERT INTO jobs (group_id, conversation_id, kind, after_seq, backlog, due_at)
    SELECT id, new.conversation_id, new.kind, 0, 1, 0 FROM groups WHERE id = new.group_id
    ON CONFLICT (group_id, conversation_id, kind) DO UPDATE SET backlog = jobs.backlog + 1;
END;

-- What was made of a recap goes with it. Stretches tell which those are, so no version has to list its inputs.
CREATE TRIGGER recap_deletion_cascades AFTER DELETE ON recaps WHEN old.kind <> 'running' BEGIN
    DELETE FROM provenance WHERE seq = old.basis_seq AND old.is_edited = 1;
    DELETE FROM provenance WHERE seq IN (
        SELECT provenance_seq FROM recaps
        WHERE group_id = old.group_id AND conversation_id = old.conversation_id
        AND (kind = 'running' OR (old.kind = 'passage' AND kind = 'scene' AND basis_seq IS NULL AND is_edited = 0))
        AND (through_at, through_seq) > (old.after_at, old.after_seq)
        AND (after_at, after_seq) < (old.through_at, old.through_seq));
    INSERT INTO job_requests VALUES (old.group_id, old.conversation_id, 'recaps');
END;

CREATE TRIGGER lost_basis_asks_for_recaps AFTER UPDATE OF basis_seq ON recaps WHEN new.basis_seq IS NULL BEGIN
    INSERT INTO job_requests VALUES (new.group_id, new.conversation_id, 'recaps');
END;

CREATE TRIGGER swipe_asks_for_recaps AFTER UPDATE OF text, swipe, hidden_by ON messages BEGIN
    INSERT INTO job_requests SELECT group_id, conversation_id, 'recaps' FROM recap_spans
    WHERE group_id = new.group_id AND conversation_id = new.conversation_id
    AND (new.sent_at, new.seq) > (after_at, after_seq) AND (new.sent_at, new.seq) <= (through_at, through_seq);
END;

CREATE TRIGGER consent_asks_for_recaps AFTER UPDATE OF opted_out ON members WHEN new.opted_out <> old.opted_out BEGIN
    INSERT INTO job_requests SELECT DISTINCT group_id, conversation_id, 'recaps' FROM recap_spans
    WHERE group_id = new.group_id;
END;
