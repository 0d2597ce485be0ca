-- +goose Up

-- One row. The epoch moves whenever any access ends or changes, so that
-- replicas learn of it by reading one number.
CREATE TABLE access_state (
    epoch      BIGINT NOT NULL,
    cookie_key BYTEA,
    url        TEXT NOT NULL DEFAULT '' -- the console's address, for the links that commands print
);
INSERT INTO access_state (epoch) VALUES (0);

CREATE TABLE users (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL DEFAULT '',
    subject       TEXT UNIQUE, -- issuer and subject, for users of single sign-on
    sso_groups    TEXT,
    grants        TEXT NOT NULL,
    revision      BIGINT NOT NULL DEFAULT 0,
    created_at    BIGINT NOT NULL,
    signed_in_at  BIGINT
);

-- Sessions, links and tokens are stored as the SHA-256 of their secret.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_user ON sessions (user_id);

CREATE TABLE links (
    hash          TEXT PRIMARY KEY,
    user_id       TEXT NOT NULL REFERENCES users (id) ON DELETE CASCADE,
    sets_password BOOLEAN NOT NULL,
    expires_at    BIGINT NOT NULL
);

CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    grants     TEXT NOT NULL,
    key_prefix TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    used_at    BIGINT
);

-- Password attempts, counted here so that the limit holds across replicas.
CREATE TABLE attempts (
    bucket     TEXT PRIMARY KEY,
    count      BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE audit (
    id      BIGSERIAL PRIMARY KEY,
    at      BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    address TEXT NOT NULL,
    action  TEXT NOT NULL,
    cluster TEXT NOT NULL,
    topic   TEXT NOT NULL,
    detail  TEXT NOT NULL,
    outcome TEXT NOT NULL
);
CREATE INDEX audit_by_topic ON audit (topic, id);
CREATE INDEX audit_by_actor ON audit (actor, id);
CREATE INDEX audit_by_time ON audit (at);
