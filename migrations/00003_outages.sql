-- +goose Up

CREATE TABLE outages (
    id         BIGSERIAL PRIMARY KEY,
    cluster    TEXT NOT NULL,
    status     TEXT NOT NULL,
    reason     TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    seen_at    BIGINT NOT NULL,
    ended      BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX outages_by_cluster ON outages (cluster, started_at);
