-- The pinger's timetable: a row for each public listing.
create table pings (
    listing_id integer primary key references listings,
    -- What is being pinged, so that a change of address is noticed.
    addresses text not null,
    due_at timestamptz not null,
    -- Pings in a row that got no answer.
    failures integer not null default 0
);
create index on pings (due_at);

-- What each game server last said. A row appears with its first answer, or its third failure.
create table statuses (
    listing_id integer primary key references listings,
    online boolean not null,
    players integer,
    max_players integer,
    version text,
    motd_text text not null default '',
    motd_runs bigint[] not null default '{}',
    icon_hash text,
    uptime real not null default 1,
    checked_at timestamptz not null default now(),
    changed xid8 not null default pg_current_xact_id()
);
create index on statuses (changed);
create trigger mark_changed before update on statuses for each row execute function mark_changed();

create table icons (
    hash text primary key,
    png bytea not null,
    stored_at timestamptz not null default now()
);

-- A row for each listing and UTC day, updated in place by each of its pings.
create table status_days (
    listing_id integer not null,
    day date not null,
    checks integer not null,
    answered integer not null,
    peak_players integer,
    -- The most players in each hour. Dropped after a week.
    hourly_players integer[],
    primary key (listing_id, day)
) with (fillfactor = 90);

-- A listing has a row for a day if it had votes in that month by then.
create table finished_days (
    listing_id integer not null,
    day date not null,
    votes bigint not null,
    rank integer,
    primary key (listing_id, day)
);
-- Each index on these two tables finds one listing at once or not at all, as the planner may pick either.
create index on finished_days (day, listing_id);

create table finished_months (
    -- The month's first day.
    month date not null,
    listing_id integer not null,
    votes bigint not null,
    rank integer,
    primary key (month, listing_id)
);
create index on finished_months (month, rank) where rank is not null;

create table settled_days (day date primary key);

-- Days whose votes may have changed since they were settled.
create table days_to_recount (
    id uuid primary key default gen_random_uuid(),
    day date not null,
    not_before timestamptz not null default '-infinity'
);
