-- One row, which ties the database to the key that sealed its secrets.
create table site (
    only_row boolean primary key default true check (only_row),
    key_fingerprint bytea not null
);

-- Long jobs that only one node may run.
create table leases (
    job text primary key,
    token uuid not null,
    until timestamptz not null
);

-- Rows that nodes keep in memory carry the transaction that last changed them, so that a node can
-- ask for exactly what its last snapshot did not see. The upper bound ignores the ids of another
-- cluster, which a restored dump carries.
create function mark_changed() returns trigger language plpgsql as $$
begin
    new.changed := pg_current_xact_id();
    return new;
end $$;

create function changed_since(changed xid8, seen pg_snapshot) returns boolean language sql stable
return seen is null or (
    changed >= pg_snapshot_xmin(seen)
    and changed < pg_snapshot_xmax(pg_current_snapshot())
    and not pg_visible_in_snapshot(changed, seen)
);

create table accounts (
    id bigint generated always as identity primary key,
    name text not null,
    email text unique check (email = lower(email)),
    email_confirmed_at timestamptz,
    password_hash text,
    discord_id text unique,
    operator boolean not null default false,
    banned_at timestamptz,
    created_at timestamptz not null default now()
);

create table sessions (
    token_hash bytea primary key,
    account_id bigint not null references accounts on delete cascade,
    expires_at timestamptz not null
);
create index on sessions (account_id);

-- The Minecraft names that an account plays under.
create table identities (
    id bigint generated always as identity primary key,
    account_id bigint not null references accounts on delete cascade,
    kind text not null check (kind in ('premium', 'offline', 'bedrock')),
    name text not null,
    uuid uuid check (uuid is null or kind = 'premium'),
    checked_at timestamptz,
    verified_at timestamptz,
    locked boolean not null default false check (not locked or verified_at is not null)
);
create unique index identities_once on identities (account_id, kind, lower(name));
create unique index identities_verified_once on identities (uuid) where verified_at is not null;
create index on identities (lower(name)) where kind = 'premium';

-- Rows are never removed: votes refer to them, and nodes must see a deletion as a change.
create table listings (
    id integer generated always as identity primary key,
    slug text not null,
    name text not null,
    owner_id bigint references accounts on delete set null,
    -- From an import: whom to tell about the listing until somebody claims it.
    owner_email text,
    java_address text,
    bedrock_address text,
    -- Floodgate's prefix, which may be empty. Null if the Java server takes no Bedrock players.
    bedrock_prefix text,
    description text not null default '',
    tags text[] not null default '{}',
    country text,
    website text,
    discord_url text,
    offline_mode boolean not null default false,
    verified_only boolean not null default false,
    banner_hash text,
    api_key_hash bytea unique,
    created_at timestamptz not null default now(),
    proved_at timestamptz,
    approved_at timestamptz,
    hidden_at timestamptz,
    deleted_at timestamptz,
    public boolean not null generated always as (
        proved_at is not null and approved_at is not null and hidden_at is null and deleted_at is null
    ) stored,
    changed xid8 not null default pg_current_xact_id(),
    check (java_address is not null or bedrock_address is not null or deleted_at is not null)
);
create index on listings (changed);
create index on listings (owner_id);
create index on listings (java_address);
create index on listings (bedrock_address);
create trigger mark_changed before update on listings for each row execute function mark_changed();

-- Every slug that a listing has had. Vote links sit in servers' configs for years.
create table slugs (
    slug text primary key,
    listing_id integer not null references listings
);
create index on slugs (listing_id);

create table audit_log (
    id bigint generated always as identity primary key,
    at timestamptz not null default now(),
    account_id bigint references accounts on delete set null,
    listing_id integer references listings,
    action text not null,
    detail text not null
);
create index on audit_log (listing_id, id);
create index on audit_log (account_id);
