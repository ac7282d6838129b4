alter table listings
    add column hidden_reason text,
    -- It was hidden only because its owner was banned, so it comes back when they do.
    add column hidden_by_ban boolean not null default false;
alter table accounts add column ban_reason text;

create index listings_to_approve on listings (id)
    where deleted_at is null and hidden_at is null and proved_at is not null and approved_at is null;
create index listings_to_prove on listings (id)
    where deleted_at is null and hidden_at is null
      and (proved_at is null or coalesce(pending_java_address, pending_bedrock_address) is not null);
create index listings_hidden on listings (id) where hidden_at is not null;
create index accounts_banned on accounts (id) where banned_at is not null;
create index endpoints_down on endpoints (down_since) where down_since is not null;

-- What the operator's search looks through. Addresses are split at their punctuation.
create function search_words(variadic parts text[]) returns tsvector language sql immutable
return to_tsvector('simple', regexp_replace(array_to_string(parts, ' '), '[^[:alnum:]]+', ' ', 'g'));
create index on listings using gin (search_words(name, slug, java_address, bedrock_address));
create index on accounts using gin (search_words(name, email));

create table reports (
    id bigint generated always as identity primary key,
    listing_id integer not null references listings,
    account_id bigint references accounts on delete set null,
    reason text not null,
    text text not null,
    created_at timestamptz not null default now(),
    closed_at timestamptz,
    outcome text check ((outcome is null) = (closed_at is null))
);
create index on reports (account_id);
create index reports_open on reports (id) where closed_at is null;
create unique index reports_open_once on reports (listing_id, reason, md5(text)) where closed_at is null;

create table featured_slots (
    id integer generated always as identity primary key,
    listing_id integer not null references listings,
    first_day date not null,
    last_day date not null check (last_day >= first_day)
);
create index on featured_slots (last_day);

-- One act of voiding. It is carried out, and undone, in short steps.
create table voidings (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    account_id bigint references accounts on delete set null,
    reason text not null,
    -- Where its votes were cast, and when.
    listings integer[] not null default '{}',
    days date[] not null default '{}',
    votes bigint not null default 0,
    -- How many of its votes are void just now.
    voided bigint not null default 0,
    rewards_cancelled bigint not null default 0,
    rewards_reopened bigint not null default 0,
    undone_at timestamptz,
    finished boolean not null default false
);
create index on voidings (account_id);
create index voidings_under_way on voidings (id) where not finished;

-- A vote belongs to at most one voiding, until that is undone.
create table voiding_votes (
    vote_id uuid primary key,
    voiding_id bigint not null references voidings,
    listing_id integer not null,
    day date not null,
    applied boolean not null default false
);
create index on voiding_votes (voiding_id, applied, listing_id, day);
