-- The ledger. It has no foreign keys: their checks would lock a listing's row for every vote.
create table votes (
    id uuid primary key,
    -- Drawn while the listing's tally is locked, so within a listing it is in commit order.
    seq bigint generated always as identity,
    cast_at timestamptz not null,
    listing_id integer not null,
    day date not null,
    -- Where "once a day" applies: the listing's id, or 0 for the whole site.
    scope integer not null,
    -- The network's first vote of the day for this listing takes slot 1, the next slot 2.
    slot integer,
    network bigint,
    account_id bigint,
    player_uuid uuid,
    -- The proof of work that this vote spent.
    proof uuid,
    claimed_at timestamptz,
    voided_at timestamptz,
    -- Who voted, in lower case, for the daily rule.
    player text collate "C",
    -- The name to show and to send. Null for an anonymous vote.
    username text
);
create unique index votes_once_per_player on votes (listing_id, day, player);
create unique index votes_once_per_site on votes (day, player) where scope = 0;
create unique index votes_once_per_account on votes (account_id, day, scope) where account_id is not null;
create unique index votes_once_per_uuid on votes (player_uuid, day, scope) where player_uuid is not null;
create unique index votes_once_per_proof on votes (proof) where proof is not null;
create unique index votes_network_slots on votes (day, network, listing_id, slot) where network is not null;
create index votes_in_order on votes (listing_id, seq);

-- Half of each page is left free so that a vote's update stays on its page.
create table tallies (
    listing_id integer primary key references listings,
    -- The day that `today` and `month` speak of.
    day date not null,
    today bigint not null default 0,
    yesterday bigint not null default 0,
    month bigint not null default 0,
    last_month bigint not null default 0,
    total bigint not null default 0,
    changed xid8 not null default pg_current_xact_id()
) with (fillfactor = 50);

-- Counts that an import brought from another list. They have no votes in the ledger.
create table carried_votes (
    listing_id integer primary key references listings,
    day date not null,
    month bigint not null,
    total bigint not null
);

create table midnights (
    day date primary key,
    ran_at timestamptz not null default now()
);

-- A tally keeps two pairs of counters, by day and by month. These give a pair's new values when
-- `added` votes arrive for a period that lies `ahead` periods after the pair's own.
-- Each names `ahead` once, or Postgres would not inline it, and would parse it for every statement.
create function this_period(this bigint, ahead integer, added bigint) returns bigint language sql immutable
return case least(ahead, 1) when 1 then added when 0 then this + added else this end;

create function last_period(this bigint, last bigint, ahead integer, added bigint) returns bigint language sql immutable
return case least(ahead, 2) when 2 then 0 when 1 then this when -1 then last + added else last end;

create function month_number(day date) returns integer language sql immutable
return (date_part('year', day::timestamp) * 12 + date_part('month', day::timestamp))::integer;
