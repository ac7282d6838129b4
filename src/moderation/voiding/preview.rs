//! Previews the exact set of votes that a filter would void.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::PgPool;
use sqlx::types::Json;

use super::filter::{MAX_VOIDING_VOTES, VoteFilter, matched_votes_cte};
use crate::ids::ListingId;
use crate::moderation::{PAGE_SIZE, begin_with_timeout};

#[derive(Debug, sqlx::FromRow)]
pub struct VoidingPreview {
    pub vote_count: i64,
    pub name_count: i64,
    pub network_count: i64,
    pub listing_count: i64,
    /// The ten listings with the most matched votes.
    pub top_listings: Json<Vec<ListingVoteCount>>,
    /// One page of the matched votes, oldest first.
    pub votes: Json<Vec<PreviewVote>>,
    max_seq: i64,
    /// XOR of the hashes of the matched vote ids. Zero if more than `MAX_VOIDING_VOTES` match, so that the preview
    /// token is rejected.
    digest: i64,
}

#[derive(Debug, Deserialize)]
pub struct ListingVoteCount {
    pub id: ListingId,
    pub name: String,
    pub vote_count: i64,
}

#[derive(Debug, Deserialize)]
pub struct PreviewVote {
    pub cast_at: DateTime<Utc>,
    pub listing_name: String,
    pub username: Option<String>,
    /// The network hash in hex, the format that the filter accepts.
    pub network: Option<String>,
}

impl VoidingPreview {
    pub fn is_too_large(&self) -> bool {
        self.vote_count > MAX_VOIDING_VOTES
    }

    /// Returns the token that identifies this exact set of votes to [`super::create_voiding`].
    pub fn build_preview_token(&self) -> String {
        format!("{}.{}", self.max_seq, self.digest)
    }
}

/// Returns `(max_seq, digest)`: the `seq` of the preview's newest vote, and the digest of all its vote ids.
pub(super) fn parse_preview_token(token: &str) -> Option<(i64, i64)> {
    let (max_seq, digest) = token.split_once('.')?;
    Some((max_seq.parse().ok()?, digest.parse().ok()?))
}

/// Selects a [`VoidingPreview`]. `$9` and `$10` are the offset and limit of its page of votes.
const PREVIEW_VOIDING_SQL: &str = concat!(
    matched_votes_cte!(),
    r#"select count(*) as vote_count, count(distinct lower(username collate "C")) as name_count,
              count(distinct network) as network_count, count(distinct listing_id) as listing_count,
              coalesce(max(seq), 0) as max_seq,
              coalesce(bit_xor(uuid_hash_extended(id, 0)) filter (where (select count(*) from matched_votes) < $8), 0)
                  as digest,
              (select coalesce(json_agg(listing_total order by vote_count desc, id), '[]') from (
                  select l.id, l.name, top.vote_count from (
                      select listing_id, count(*) as vote_count from matched_votes
                      group by 1 order by 2 desc, 1 limit 10
                  ) top join listings l on l.id = top.listing_id
              ) listing_total) as top_listings,
              (select coalesce(json_agg(vote order by cast_at, seq), '[]') from (
                  select cast_at, seq, l.name as listing_name, username, lpad(to_hex(network), 16, '0') as network
                  from (select * from matched_votes order by cast_at, seq offset $9 limit $10) page
                  join listings l on l.id = page.listing_id
              ) vote) as votes
       from matched_votes"#
);

pub async fn preview_voiding(db: &PgPool, filter: &VoteFilter, offset: u32) -> sqlx::Result<VoidingPreview> {
    let query = filter.build_query(PREVIEW_VOIDING_SQL, i64::MAX);
    query.bind(i64::from(offset)).bind(PAGE_SIZE as i64).fetch_one(&mut *begin_with_timeout(db).await?).await
}
