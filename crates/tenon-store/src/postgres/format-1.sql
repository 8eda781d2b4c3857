-- Format 1 of the store on PostgreSQL.
--
-- An index that is `WHERE column IS NOT NULL`, although it never is, can serve only statements that compare that
-- column. While a table is small all of its indexes look alike to the planner, which then keeps its choice.

CREATE TABLE tenon_format (format bigint PRIMARY KEY);
INSERT INTO tenon_format VALUES (0);

CREATE SEQUENCE numbers;

CREATE TABLE sessions (
    number bigint PRIMARY KEY DEFAULT nextval('numbers'),
    epoch bigint NOT NULL DEFAULT 0,
    context_after bigint NOT NULL DEFAULT 0,
    space bytea NOT NULL,
    id bytea NOT NULL,
    UNIQUE (space, id)
);

-- Apart from its session's row, so that renewing it waits for no writer.
CREATE TABLE leases (
    session bigint PRIMARY KEY,
    epoch bigint NOT NULL UNIQUE,
    expires timestamptz NOT NULL
) WITH (fillfactor = 50);

-- A `message` or a `compacted` has a body, and a `started` or a `settled` has a run.
CREATE TABLE history (
    session bigint,
    number bigint,
    run bigint,
    kind text NOT NULL,
    body bytea,
    PRIMARY KEY (session, number)
);

CREATE TABLE runs (
    number bigint PRIMARY KEY DEFAULT nextval('numbers'),
    session bigint NOT NULL,
    tool_calls bigint NOT NULL DEFAULT 0,
    settled bigint,
    phase text NOT NULL DEFAULT 'dropped',
    outcome text,
    id bytea UNIQUE,
    space bytea NOT NULL,
    session_id bytea NOT NULL,
    request_id bytea NOT NULL,
    prompt bytea NOT NULL,
    intent bytea,
    text bytea
);
CREATE UNIQUE INDEX runs_by_request ON runs (session, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX open_runs ON runs (space) WHERE phase IN ('queued', 'active');
CREATE INDEX queued_runs ON runs (session) WHERE phase = 'queued';
CREATE UNIQUE INDEX active_runs ON runs (session) WHERE phase = 'active';
CREATE UNIQUE INDEX settled_runs ON runs (space, settled) WHERE settled IS NOT NULL;
CREATE INDEX settled_runs_by_session ON runs (session, settled) WHERE settled IS NOT NULL;

CREATE TABLE counters (
    space bytea PRIMARY KEY,
    settled bigint NOT NULL
) WITH (fillfactor = 50);

-- A state's ledger, and the row that its writer locks. A backup is a state with no space and no extension.
CREATE TABLE states (
    number bigint PRIMARY KEY DEFAULT nextval('numbers'),
    shelf bigint NOT NULL DEFAULT nextval('numbers'),
    version bigint,
    row_bytes bigint NOT NULL DEFAULT 0,
    record_bytes bigint NOT NULL DEFAULT 0,
    timers bigint NOT NULL DEFAULT 0,
    attention bigint NOT NULL DEFAULT 0,
    deferred bigint NOT NULL DEFAULT 0,
    sends bigint NOT NULL DEFAULT 0,
    claims bigint NOT NULL DEFAULT 0,
    backup bigint NOT NULL DEFAULT 0,
    cursor bigint,
    space bytea,
    extension bytea,
    touches bytea NOT NULL DEFAULT '',
    UNIQUE (space, extension)
) WITH (fillfactor = 50);

-- `id` is the number of the copy, and `state` that of the original.
CREATE TABLE backups (
    id bigint PRIMARY KEY,
    state bigint NOT NULL,
    number bigint NOT NULL,
    made_at timestamptz NOT NULL DEFAULT now(),
    space bytea NOT NULL,
    extension text NOT NULL,
    label text NOT NULL,
    UNIQUE (state, number)
);

-- A rewrite fills a new shelf, and then gives it to the state.
CREATE TABLE rows (
    shelf bigint,
    bytes bigint NOT NULL,
    collection bytea,
    head bytea,
    tail_hash bytea,
    tail bytea NOT NULL,
    tag bytea,
    value bytea NOT NULL,
    PRIMARY KEY (shelf, collection, head, tail_hash)
) WITH (fillfactor = 90);
CREATE INDEX rows_by_tag ON rows (shelf, tag, head) WHERE tag IS NOT NULL;

CREATE TABLE timers (
    state bigint,
    id bigint NOT NULL DEFAULT nextval('numbers'),
    bytes bigint NOT NULL,
    at bigint NOT NULL,
    key bytea,
    payload bytea,
    PRIMARY KEY (state, key)
);
CREATE INDEX timers_by_id ON timers (state, id) WHERE id IS NOT NULL;
CREATE INDEX timers_by_time ON timers (state, at, key) WHERE at IS NOT NULL;

CREATE TABLE attention (
    state bigint,
    id bigint NOT NULL DEFAULT nextval('numbers'),
    bytes bigint NOT NULL,
    expires_at bigint,
    session bytea,
    item bytea,
    kind bytea,
    summary bytea NOT NULL,
    PRIMARY KEY (state, session, item)
);
CREATE INDEX attention_by_id ON attention (state, id) WHERE id IS NOT NULL;
CREATE INDEX attention_by_expiry ON attention (state, expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE deferred (
    state bigint,
    id bigint DEFAULT nextval('numbers'),
    bytes bigint NOT NULL,
    due_at bigint NOT NULL DEFAULT 0,
    attempts bigint NOT NULL DEFAULT 0,
    claim bigint,
    command bytea NOT NULL,
    session bytea,
    input bytea,
    PRIMARY KEY (state, id)
);
CREATE INDEX deferred_by_time ON deferred (state, due_at, id) WHERE due_at IS NOT NULL;

CREATE TABLE sends (
    state bigint,
    id bigint NOT NULL DEFAULT nextval('numbers'),
    bytes bigint NOT NULL,
    only_if_idle boolean NOT NULL,
    session bytea,
    request_id bytea,
    text bytea NOT NULL,
    PRIMARY KEY (state, session, request_id)
);
CREATE INDEX sends_by_id ON sends (state, id) WHERE id IS NOT NULL;

CREATE TABLE receipts (
    state bigint,
    id bigint NOT NULL DEFAULT nextval('numbers'),
    bytes bigint NOT NULL,
    at bigint NOT NULL,
    request_id bytea,
    fingerprint text NOT NULL,
    result bytea NOT NULL,
    PRIMARY KEY (state, request_id)
);
CREATE INDEX receipts_by_id ON receipts (state, id) WHERE id IS NOT NULL;
CREATE INDEX receipts_by_time ON receipts (state, at) WHERE at IS NOT NULL;

CREATE TABLE health (
    state bigint PRIMARY KEY,
    failures bigint NOT NULL,
    retry_at bigint,
    stopped boolean NOT NULL,
    revision text NOT NULL,
    problem bytea NOT NULL
);

CREATE FUNCTION history_head(bigint) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT number FROM history WHERE session = $1 ORDER BY number DESC LIMIT 1), 0);
END $$;

CREATE FUNCTION clear_records(bigint) RETURNS void LANGUAGE sql AS $$
    DELETE FROM timers WHERE state = $1;
    DELETE FROM attention WHERE state = $1;
    DELETE FROM deferred WHERE state = $1;
    DELETE FROM sends WHERE state = $1;
    DELETE FROM receipts WHERE state = $1;
$$;

CREATE FUNCTION empty_state(bigint) RETURNS void LANGUAGE sql AS $$
    DELETE FROM rows WHERE shelf = (SELECT shelf FROM states WHERE number = $1);
    DELETE FROM health WHERE state = $1;
    SELECT clear_records($1);
$$;

CREATE FUNCTION drop_state(bigint) RETURNS void LANGUAGE sql AS $$
    SELECT empty_state($1);
    DELETE FROM states WHERE number = $1;
    DELETE FROM backups WHERE id = $1;
$$;

-- Makes the second state hold what the first does. Its counts of claims and of backups never go back.
CREATE FUNCTION copy_state(bigint, bigint) RETURNS void LANGUAGE sql AS $$
    SELECT empty_state($2);
    UPDATE states SET (version, row_bytes, record_bytes, timers, attention, deferred, sends, cursor, touches, claims) = (
        SELECT version, row_bytes, record_bytes, timers, attention, deferred, sends, cursor, touches,
            greatest(source.claims, states.claims)
        FROM states AS source WHERE number = $1
    ) WHERE number = $2;
    INSERT INTO rows
    SELECT (SELECT shelf FROM states WHERE number = $2), bytes, collection, head, tail_hash, tail, tag, value
    FROM rows WHERE shelf = (SELECT shelf FROM states WHERE number = $1);
    INSERT INTO timers SELECT $2, id, bytes, at, key, payload FROM timers WHERE state = $1;
    INSERT INTO attention SELECT $2, id, bytes, expires_at, session, item, kind, summary FROM attention WHERE state = $1;
    INSERT INTO deferred
    SELECT $2, id, bytes, due_at, attempts, claim, command, session, input FROM deferred WHERE state = $1;
    INSERT INTO sends SELECT $2, id, bytes, only_if_idle, session, request_id, text FROM sends WHERE state = $1;
    INSERT INTO receipts SELECT $2, id, bytes, at, request_id, fingerprint, result FROM receipts WHERE state = $1;
    INSERT INTO health SELECT $2, failures, retry_at, stopped, revision, problem FROM health WHERE state = $1;
$$;

-- For operators: replaces a state with the backup that has this id. It waits for the state's writer.
CREATE FUNCTION restore_backup(bigint) RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    original bigint := (SELECT state FROM backups WHERE id = $1);
BEGIN
    PERFORM FROM states WHERE number = original FOR UPDATE;
    IF NOT EXISTS (SELECT FROM backups WHERE id = $1) THEN
        RAISE 'there is no backup with the id %', $1 USING HINT = 'The table "backups" lists them.';
    END IF;
    PERFORM copy_state($1, original);
END $$;
