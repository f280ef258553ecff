-- A video that a service is making. The prompt is not stored, and the row outlives its provenance, so that the charge
-- is settled even if the asker is erased meanwhile.
CREATE TABLE video_jobs (
    group_id        TEXT NOT NULL REFERENCES groups (id) ON DELETE CASCADE,
    turn_id         TEXT NOT NULL,
    conversation_id TEXT NOT NULL,
    provenance_seq  BIGINT REFERENCES provenance (seq) ON DELETE SET NULL,
    question_id     TEXT,
    charge_id       TEXT NOT NULL,
    largest_file    BIGINT NOT NULL,      -- that the chat takes, in bytes
    operation       TEXT NOT NULL,        -- the service's id. Empty until it has answered
    state           TEXT NOT NULL,
    late_polls      INTEGER NOT NULL,     -- made after the deadline
    created_at      BIGINT NOT NULL,
    due_at          BIGINT,               -- NULL once it has ended
    PRIMARY KEY (group_id, turn_id)
);

CREATE INDEX video_jobs_by_due ON video_jobs (due_at) WHERE due_at IS NOT NULL;

CREATE INDEX video_jobs_by_provenance ON video_jobs (provenance_seq);
