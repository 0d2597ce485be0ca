-- +goose Up
CREATE TABLE topic_formats (
    cluster      TEXT NOT NULL,
    topic        TEXT NOT NULL,
    key_format   TEXT NOT NULL,
    value_format TEXT NOT NULL,
    PRIMARY KEY (cluster, topic)
);
