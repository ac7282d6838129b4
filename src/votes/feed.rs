//! The vote feed: a listing's votes in commit order.
//!
//! Within a listing, a vote with a higher `seq` commits later, so a client that uses the last `seq` it received as its
//! cursor misses no vote.

use chrono::{DateTime, NaiveDate, Utc};
use serde::Serialize;
use sqlx::PgPool;
use uuid::Uuid;

use crate::ids::ListingId;

/// Number of recent votes that [`list_recent_named_votes`] scans, which bounds its cost when many are voided.
const MAX_SCANNED_VOTES: i64 = 20_000;

#[derive(Debug, Serialize, utoipa::ToSchema)]
pub struct CountedVote {
    #[serde(skip)]
    pub seq: i64,
    pub id: Uuid,
    /// The name that the game server knows. Null for an anonymous vote.
    pub username: Option<String>,
    pub cast_at: DateTime<Utc>,
    /// The voting day, in the site's time zone.
    pub day: NaiveDate,
    /// A plugin has claimed it through the polling API.
    pub claimed: bool,
    /// An operator has taken it out of the count. Do not reward it.
    pub voided: bool,
}

/// Returns up to `limit` votes with `seq > after_seq`, oldest first. Pass 0 for the first page.
pub async fn list_votes_after(
    db: &PgPool,
    listing_id: ListingId,
    after_seq: i64,
    limit: u32,
) -> sqlx::Result<Vec<CountedVote>> {
    sqlx::query_as!(
        CountedVote,
        r#"select seq, id, username, cast_at, day, claimed_at is not null as "claimed!",
                  voided_at is not null as "voided!"
           from votes where listing_id = $1 and seq > $2 order by seq limit $3"#,
        listing_id.0,
        after_seq,
        i64::from(limit),
    )
    .fetch_all(db)
    .await
}

/// Returns up to `limit` votes, newest first, excluding anonymous and voided ones.
pub async fn list_recent_named_votes(db: &PgPool, listing_id: ListingId, limit: u32) -> sqlx::Result<Vec<CountedVote>> {
    sqlx::query_as!(
        CountedVote,
        r#"select seq, id, username, cast_at, day, claimed as "claimed!", voided as "voided!" from (
              select seq, id, username, cast_at, day, claimed_at is not null as claimed, voided_at is not null as voided
              from votes where listing_id = $1 order by seq desc limit $2
           ) latest where username is not null and not voided order by seq desc limit $3"#,
        listing_id.0,
        MAX_SCANNED_VOTES,
        i64::from(limit),
    )
    .fetch_all(db)
    .await
}
