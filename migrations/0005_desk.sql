-- A proved listing shows only addresses that were proved. While its owner wants others, the whole
-- wanted pair waits here.
alter table listings add column pending_java_address text, add column pending_bedrock_address text;

create table co_managers (
    listing_id integer not null references listings,
    account_id bigint not null references accounts on delete cascade,
    added_at timestamptz not null default now(),
    primary key (listing_id, account_id)
);
create index on co_managers (account_id);

create table invites (
    token_hash bytea primary key,
    listing_id integer not null references listings,
    expires_at timestamptz not null
);
create index on invites (listing_id);

create table banners (
    listing_id integer primary key references listings,
    hash text not null,
    content_type text not null,
    image bytea not null
);
create index on banners (hash);

-- Whether the last thing that the owner was told of this endpoint is that it is down.
alter table endpoints add column told_down boolean not null default false;
create index endpoints_with_news on endpoints (id) where told_down <> (down_since is not null);

create table alerts (
    id bigint generated always as identity primary key,
    listing_id integer not null references listings,
    endpoint_id integer not null references endpoints,
    at timestamptz not null default now(),
    down boolean not null,
    cause text
);
create index on alerts (listing_id, id);

-- One row for each mailbox or Discord endpoint that has still to hear of an alert.
create table notices (
    id bigint generated always as identity primary key,
    alert_id bigint not null references alerts on delete cascade,
    -- Who is told: an account, a Discord endpoint or, with neither, the listing's `owner_email`.
    account_id bigint references accounts on delete cascade,
    discord_id integer references endpoints,
    tries integer not null default 0,
    -- The earliest next try. While one is under way, that is the end of its lease.
    due_at timestamptz not null default now()
);
create index on notices (alert_id);
create index on notices (due_at);
