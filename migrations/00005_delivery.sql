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

-- Which dead letters a change sends back, as spans of offsets by partition.
CREATE TABLE redrives (
    change_id TEXT PRIMARY KEY REFERENCES changes (id) ON DELETE CASCADE,
    cluster   TEXT NOT NULL,
    topic     TEXT NOT NULL,
    topic_id  TEXT NOT NULL,
    letters   TEXT NOT NULL
);
CREATE INDEX redrives_by_topic ON redrives (cluster, topic);
