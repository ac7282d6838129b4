//! Success rate and latency of the rewards of a listing's most recent votes.

use crate::ids::ListingId;
use crate::platform::read_pool::ReadPool;

const VOTE_SAMPLE_SIZE: i64 = 50;

/// Counts votes, by their deliveries to reward endpoints. Excludes `queued`, `retrying` and `cancelled` deliveries.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct DeliveryStats {
    pub vote_count: i64,
    /// Number of votes whose deliveries are all `delivered` or `sent`.
    pub accepted_count: i64,
    /// Number of votes with a `sent` delivery: written to a plugin that never acknowledges.
    pub sent_count: i64,
    pub held_count: i64,
    /// Median time from `queued_at` to `settled_at` of each accepted vote's slowest delivery.
    pub median_seconds: Option<f64>,
}

pub async fn get_recent_stats(read_pool: &ReadPool, listing_id: ListingId) -> sqlx::Result<DeliveryStats> {
    let query = sqlx::query_as!(
        DeliveryStats,
        r#"select count(*) as "vote_count!", count(*) filter (where is_accepted) as "accepted_count!",
                  count(*) filter (where is_sent) as "sent_count!", count(*) filter (where is_held) as "held_count!",
                  percentile_cont(0.5) within group (order by seconds) filter (where is_accepted) as median_seconds
           from (
               select bool_and(state in ('delivered', 'sent')) as is_accepted, bool_or(state = 'sent') as is_sent,
                      bool_or(state = 'held') as is_held, max(date_part('epoch', settled_at - queued_at)) as seconds
               from (select id from votes where listing_id = $1 order by seq desc limit $2) v
               cross join lateral (select * from deliveries where vote_id = v.id offset 0) d
               join (select id from endpoints where listing_id = $1 and is_reward offset 0) e on e.id = d.endpoint_id
               where state not in ('queued', 'retrying', 'cancelled') group by v.id
           ) rewards"#,
        listing_id.0,
        VOTE_SAMPLE_SIZE,
    );
    read_pool.fetch_optional(query).await?.ok_or(sqlx::Error::RowNotFound)
}
