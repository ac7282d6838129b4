//! The polling API's claims: a plugin can claim each of a player's votes of the last 24 hours once.

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, TimeDelta, Utc};
use sqlx::PgPool;

use crate::ids::ListingId;
use crate::listings::Listing;
use crate::minecraft::names::{Edition, NameError, NameRules, PlayerName};
use crate::platform::clock::Clock;
use crate::platform::db::collect_column;
use crate::platform::read_pool::{BatchLoader, ReadPool};

const CLAIM_WINDOW: TimeDelta = TimeDelta::hours(24);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClaimStatus {
    NoVote,
    /// At least one vote has not been claimed.
    Unclaimed,
    Claimed,
}

/// Selects one player's votes for one listing within `CLAIM_WINDOW`.
pub struct ClaimQuery {
    listing_id: ListingId,
    player: String,
    now: DateTime<Utc>,
    /// The voting days that overlap the window: up to three, when a 23-hour day lies inside it.
    days: Vec<NaiveDate>,
}

/// SQL for the votes in the window `w`. `$1` must include all of the window's days. Each day is a separate index
/// lookup, because with `day = any(…)` Postgres reads all of the listing's votes.
macro_rules! votes_in_window_sql {
    () => {
        " unnest($1::date[]) as d (day), lateral (
            select id, claimed_at from votes v where (v.listing_id, v.day, v.player) = (w.listing, d.day, w.name)
              and cast_at > w.starts_at and username is not null and voided_at is null offset 0
          ) vote "
    };
}

pub const CHECK_CLAIMS_SQL: &str = concat!(
    "select ordinal, (select bool_or(claimed_at is null) from",
    votes_in_window_sql!(),
    ") as has_unclaimed_vote
     from unnest($2::integer[], $3::text[], $4::timestamptz[]) with ordinality as w (listing, name, starts_at, ordinal)"
);

#[derive(sqlx::FromRow)]
struct ClaimStatusRow {
    /// `None` if the window contains no vote.
    has_unclaimed_vote: Option<bool>,
}

pub struct ClaimChecker(Arc<BatchLoader<ClaimQuery, ClaimStatusRow>>);

impl ClaimChecker {
    pub fn new(db: &Arc<ReadPool>) -> Self {
        Self(BatchLoader::new(db, |queries: &[ClaimQuery]| {
            let days: BTreeSet<_> = queries.iter().flat_map(|query| &query.days).collect();
            sqlx::query_as(CHECK_CLAIMS_SQL)
                .bind(Vec::from_iter(days))
                .bind(collect_column(queries, |query| query.listing_id))
                .bind(collect_column(queries, |query| query.player.as_str()))
                .bind(collect_column(queries, |query| query.now - CLAIM_WINDOW))
        }))
    }

    pub async fn check_status(&self, query: ClaimQuery) -> sqlx::Result<ClaimStatus> {
        Ok(match self.0.load_row(query).await?.and_then(|row| row.has_unclaimed_vote) {
            None => ClaimStatus::NoVote,
            Some(true) => ClaimStatus::Unclaimed,
            Some(false) => ClaimStatus::Claimed,
        })
    }
}

impl ClaimQuery {
    /// Returns `None` if `input` cannot be a player name.
    pub fn from_username(listing: &Listing, input: &str, clock: &Clock) -> Option<Self> {
        let now = clock.now();
        let (first_day, today) = (clock.get_voting_day(now - CLAIM_WINDOW), clock.get_voting_day(now));
        let days = first_day.iter_days().take_while(|day| *day <= today).collect();
        Some(Self {
            listing_id: listing.id,
            player: parse_player_name(&listing.details.get_name_rules(), input)?.to_key(),
            now,
            days,
        })
    }

    /// Claims the oldest unclaimed vote, which is the next to expire, and returns whether there was one. A caller that
    /// blocks on another's row lock rechecks `claimed_at` and continues with the next vote.
    pub async fn claim_vote(&self, db: &PgPool) -> sqlx::Result<bool> {
        let result = sqlx::query(concat!(
            "update votes set claimed_at = $5 where id = (
                select id from votes
                where id = any(array(select id from (values ($2::integer, $3::text, $4::timestamptz))
                                                    as w (listing, name, starts_at),",
            votes_in_window_sql!(),
            ")) and claimed_at is null and voided_at is null order by day limit 1 for no key update)"
        ))
        .bind(&self.days)
        .bind(self.listing_id)
        .bind(&self.player)
        .bind(self.now - CLAIM_WINDOW)
        .bind(self.now)
        .execute(db)
        .await?;
        Ok(result.rows_affected() == 1)
    }
}

/// Converts the name that a plugin or bot sends to the name that votes are stored under.
fn parse_player_name(rules: &NameRules, input: &str) -> Option<PlayerName> {
    let username = match rules {
        // A plugin that does not URL-encode names sends the prefix `+`, which decodes as a space. Trimming it would
        // reward a Bedrock player for the vote of the Java player with the same name.
        NameRules::Floodgate { prefix, .. } if prefix.contains('+') && input.starts_with(&prefix.replace('+', " ")) => {
            format!("{prefix}{}", &input[prefix.len()..])
        }
        // Only a Bedrock player's name has a space. It may be the last character of a truncated name, so it is passed
        // as an underscore, which is not trimmed.
        NameRules::Floodgate { prefix, keep_spaces: true }
            if input.contains(' ')
                && let Some(gamertag) = input.strip_prefix(prefix.as_str()) =>
        {
            return rules.parse_name(&gamertag.replace(' ', "_"), Some(Edition::Bedrock)).ok();
        }
        NameRules::Bedrock => input.replace('_', " "),
        _ => input.to_owned(),
    };
    match rules.parse_name(&username, None) {
        Err(NameError::BedrockEditionRequired) => rules.parse_name(&username, Some(Edition::Bedrock)).ok(),
        // Fall back to the verbatim name: the listing's name rules may have changed since the vote was cast.
        parse_result => parse_result.ok().or_else(|| PlayerName::parse_verbatim(&username)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plus_prefix_decoded_as_space_resolves_to_bedrock_player() {
        let rules = NameRules::Floodgate { prefix: "+".into(), keep_spaces: false };
        let get_player_key = |input| parse_player_name(&rules, input).unwrap().to_key();
        assert_eq!(
            [get_player_key(" Alex"), get_player_key("+Alex"), get_player_key("Alex")],
            ["+alex", "+alex", "alex"]
        );
    }
}
