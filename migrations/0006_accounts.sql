-- An address belongs to an account only once it is confirmed. Until then it is just half of a
-- sign-in, which accounts with different passwords may share, so that signing up never has to say
-- "taken" and nobody can hold another's address.
alter table accounts drop constraint accounts_email_key;
create unique index accounts_address_confirmed_once on accounts (email) where email_confirmed_at is not null;
create unique index accounts_sign_in_once on accounts (email, password_hash);

create index on sessions (expires_at);

-- Links that confirm an address or reset a password.
create table account_links (
    token_hash bytea primary key,
    purpose text not null check (purpose in ('confirm', 'reset')),
    -- Null for a sign-up, whose account is made when the link is used.
    account_id bigint references accounts on delete cascade,
    -- Where the link was mailed. Null if an operator made it.
    email text,
    name text,
    password_hash text,
    expires_at timestamptz not null
);
create index on account_links (account_id);
create index on account_links (email);

create table discord_profiles (
    account_id bigint primary key references accounts on delete cascade,
    name text not null,
    -- Discord's name for the avatar that is kept here, and our own hash of it.
    avatar_source text,
    avatar_hash text,
    avatar bytea,
    sealed_refresh_token bytea,
    due_at timestamptz not null
);
create index on discord_profiles (avatar_hash);
create index on discord_profiles (due_at) where sealed_refresh_token is not null;

-- When Mojang is next asked about a premium identity.
alter table identities add column due_at timestamptz;
create index on identities (due_at) where due_at is not null;
create index on identities (uuid) where uuid is not null;

-- The calls that all nodes together have made to Mojang in the current spell.
create table mojang_calls (
    only_row boolean primary key default true check (only_row),
    made integer not null,
    until timestamptz not null
);

create table join_codes (
    uuid uuid primary key,
    name text not null,
    code_hash bytea not null unique,
    expires_at timestamptz not null
);

create table favourites (
    account_id bigint not null references accounts on delete cascade,
    listing_id integer not null references listings,
    added_at timestamptz not null default now(),
    primary key (account_id, listing_id)
);
create index on favourites (listing_id);

create table reviews (
    id bigint generated always as identity primary key,
    listing_id integer not null references listings,
    account_id bigint not null references accounts on delete cascade,
    rating smallint not null check (rating between 1 and 5),
    body text not null,
    written_at timestamptz not null default now(),
    edited boolean not null default false,
    reply text,
    -- Its author has a vote for the listing that is not voided.
    backed boolean not null default true,
    -- By an operator. The row stays, so that the review cannot simply be posted again.
    removed_at timestamptz,
    unique (account_id, listing_id)
);
create index on reviews (listing_id, id) include (rating, account_id) where backed and removed_at is null;

create view shown_reviews as
select r.* from reviews r
where backed and removed_at is null
  and not exists (select from accounts a where a.id = r.account_id and a.banned_at is not null);

-- The fence keeps the planner to the account's votes, of which there are far fewer than the listing's.
create function has_voted_for(account bigint, listing integer) returns boolean language sql stable
return exists (
    select from (select listing_id, voided_at from votes where account_id = account offset 0) own
    where listing_id = listing and voided_at is null
);

create function back_review() returns trigger language plpgsql as $$
begin
    update reviews set backed = has_voted_for(account_id, listing_id)
    where account_id = new.account_id and listing_id = new.listing_id;
    return null;
end $$;
create trigger back_review after update of voided_at on votes
for each row when (new.account_id is not null) execute function back_review();
