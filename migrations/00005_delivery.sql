-- +goose Up

-- A row here pauses a forwarder on every replica, and across restarts.
CREATE TABLE forwarder_pauses (
    cluster   TEXT NOT NULL,
    forwarder TEXT NOT NULL,
    author    TEXT NOT NULL,
    paused_at BIGINT NOT NULL,
    PRIMARY KEY (cluster, forwarder)
);

-- What each replica last said of its share of a forwarder.
CREATE TABLE forwarder_reports (
    cluster     TEXT NOT NULL,
    forwarder   TEXT NOT NULL,
    replica     TEXT NOT NULL,
    report      TEXT NOT NULL,
    reported_at BIGINT NOT NULL,
    PRIMARY KEY (cluster, forwarder, replica)
);

