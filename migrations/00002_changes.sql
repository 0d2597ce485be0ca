-- +goose Up

CREATE TABLE changes (
    number     BIGSERIAL PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    version    BIGINT NOT NULL, -- of summary, ledger and the journal's chunks
    cluster    TEXT NOT NULL,
    topic      TEXT NOT NULL,
    status     TEXT NOT NULL,
    turn       BIGINT,          -- counts the applies on a topic; whoever takes the next number writes
    settled    BOOLEAN NOT NULL DEFAULT FALSE, -- the log has been read since it failed
    written    BIGINT NOT NULL DEFAULT 0,
    stopped_by TEXT NOT NULL DEFAULT '', -- asks the replica that applies it to stop
    undo_of    TEXT NOT NULL,
    journal    TEXT NOT NULL,   -- empty once cleaned up
    summary    TEXT NOT NULL,
    ledger     TEXT NOT NULL,
    active_at  BIGINT NOT NULL, -- the preview, the last heartbeat of an apply, or its end
    UNIQUE (cluster, topic, turn)
);
CREATE INDEX changes_by_status ON changes (status);
CREATE INDEX changes_by_undone ON changes (undo_of);

-- A journal is never altered: a change that learns more gets a new one.
CREATE TABLE journal_chunks (
    journal    TEXT NOT NULL,
    part       TEXT NOT NULL,
    first_item BIGINT NOT NULL,
    items      BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (journal, part, first_item)
);

-- The runs of offsets that each change wrote.
CREATE TABLE change_spans (
    cluster      TEXT NOT NULL,
    topic        TEXT NOT NULL,
    topic_id     TEXT NOT NULL,
    partition_id BIGINT NOT NULL,
    first_offset BIGINT NOT NULL,
    last_offset  BIGINT NOT NULL,
    change_id    TEXT NOT NULL REFERENCES changes (id),
    PRIMARY KEY (cluster, topic, topic_id, partition_id, first_offset)
);
