-- No occurrence of a recurring schedule is due after this. 0: it has no end.
ALTER TABLE schedules ADD COLUMN ends_at BIGINT NOT NULL DEFAULT 0;
