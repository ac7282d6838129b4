create type endpoint_kind as enum ('votifier', 'webhook', 'discord');

create table endpoints (
    id integer generated always as identity primary key,
    listing_id integer not null references listings,
    kind endpoint_kind not null,
    -- Votifier's host and port; for the other kinds only the host, as the URL is a secret.
    address text not null,
    sealed_secret bytea,
    -- Rises with each change of address or secret, so that an old failure is not blamed on new ones.
    revision integer not null default 1,
    down_since timestamptz,
    down_cause text,
    failed_probes integer not null default 0,
    -- When a down endpoint is next tried. Null if it told us to stop for good.
    probe_at timestamptz,
    removed_at timestamptz,
    check ((sealed_secret is null) = (removed_at is not null))
);
create index on endpoints (listing_id);

create type delivery_state as enum (
    'queued', 'retrying', 'held', 'delivered', 'sent', 'unconfirmed', 'expired', 'cancelled'
);

-- Vacuumed by a count of dead rows, not a share of the table, so that the index of open deliveries
-- stays small however long the history grows.
create table deliveries (
    vote_id uuid not null,
    -- Its place in the endpoint's line: when the vote was committed. One that must wait for the same
    -- player's last reward moves to that later time, so that claims need not step over it.
    since timestamptz not null,
    -- The earliest next claim. While in flight, that is the end of the lease.
    due_at timestamptz not null,
    held_at timestamptz,
    settled_at timestamptz,
    -- A hash of the player's name, to keep one player's held votes apart.
    player bigint not null,
    endpoint_id integer not null,
    state delivery_state not null,
    -- Rises with each claim. An outcome is written only over the claim that it belongs to.
    attempt integer not null default 0,
    -- Claims that went on to dial.
    tries integer not null default 0,
    failures integer not null default 0,
    bare_closes integer not null default 0,
    in_flight boolean not null default false,
    -- It may have been paid twice: a node died or stalled with it in flight, or it was waiting in a
    -- backup that was restored.
    repeated boolean not null default false,
    primary key (vote_id, endpoint_id)
) with (
    fillfactor = 90,
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 50000,
    vacuum_index_cleanup = on
);
create index deliveries_by_line on deliveries (endpoint_id, state, since)
    where state in ('queued', 'retrying', 'held');
create index deliveries_held_by_player on deliveries (endpoint_id, player) where state = 'held';
create index deliveries_closed_on on deliveries (endpoint_id) where state = 'held' and bare_closes > 0;
create index deliveries_to_resend on deliveries (endpoint_id, state, since)
    where state in ('unconfirmed', 'expired');

create table attempts (
    vote_id uuid not null,
    started_at timestamptz not null,
    endpoint_id integer not null,
    attempt integer not null,
    -- Null if the node that made the attempt never reported back.
    took_ms integer,
    -- Null if the endpoint simply accepted the vote.
    cause text,
    primary key (vote_id, endpoint_id, attempt)
);
create index on attempts using brin (started_at timestamptz_minmax_multi_ops) with (autosummarize = on);
