//! Finds the vote ids for one page of the delivery log. Each strategy scans a bounded index range, so the cost of a
//! page does not depend on the listing's total vote count.

use chrono::{NaiveDate, TimeDelta};
use sqlx::PgPool;
use uuid::Uuid;

use crate::delivery::DeliveryState;
use crate::ids::ListingId;
use crate::minecraft::names::{Edition, NameRules};
use crate::platform::Platform;
use crate::platform::read_pool::ReadPool;

const PAGE_SIZE: usize = 50;
/// Number of days that one page of a search by player covers.
pub const PLAYER_SEARCH_DAYS: i64 = 92;
/// Maximum number of votes that one page scans when filtering by a state that has no index.
const MAX_SCANNED_ROWS: usize = 2000;

#[derive(Debug, Default)]
pub struct DeliveryLogSearch {
    pub player: Option<String>,
    pub state: Option<DeliveryState>,
    pub first_day: Option<NaiveDate>,
    pub last_day: Option<NaiveDate>,
    /// The last vote of the previous page.
    pub before_vote_id: Option<Uuid>,
}

/// The position at which the next page starts.
#[derive(Debug, Clone, Copy)]
pub enum PageCursor {
    BeforeVote(Uuid),
    UntilDay(NaiveDate),
}

type VoteIdPageResult = sqlx::Result<(Vec<Uuid>, Option<PageCursor>)>;

impl DeliveryLogSearch {
    pub(super) async fn find_vote_ids(
        &self,
        platform: &Platform,
        listing_id: ListingId,
        name_rules: &NameRules,
    ) -> VoteIdPageResult {
        let read_pool = &platform.read_pool;
        match (&self.player, self.state) {
            (Some(player), _) => {
                self.search_by_player(read_pool, listing_id, &list_player_keys(name_rules, player)).await
            }
            (None, Some(state))
                if state.is_open() || matches!(state, DeliveryState::Unconfirmed | DeliveryState::Expired) =>
            {
                self.search_by_state(&platform.db, listing_id).await
            }
            (None, _) => self.search_by_sequence(read_pool, listing_id).await,
        }
    }

    /// Returns the first and last day on which the listing has votes, within `first_day..=last_day`.
    async fn find_day_range(
        &self,
        read_pool: &ReadPool,
        listing_id: ListingId,
    ) -> sqlx::Result<Option<(NaiveDate, NaiveDate)>> {
        let query = sqlx::query!(
            "with days as not materialized (
                select day from votes
                where listing_id = $1 and day between coalesce($2, '-infinity'::date) and coalesce($3, 'infinity'::date)
             )
             select (select day from days order by day limit 1) as first_day,
                    (select day from days order by day desc limit 1) as last_day",
            listing_id.0,
            self.first_day,
            self.last_day,
        );
        Ok(read_pool.fetch_optional(query).await?.and_then(|row| row.first_day.zip(row.last_day)))
    }

    /// Searches `PLAYER_SEARCH_DAYS` days for votes by any of `player_keys`. Anonymous votes never match.
    async fn search_by_player(
        &self,
        read_pool: &ReadPool,
        listing_id: ListingId,
        player_keys: &[String],
    ) -> VoteIdPageResult {
        let Some((first_day, last_day)) = self.find_day_range(read_pool, listing_id).await? else {
            return Ok(Default::default());
        };
        let window_start_day = first_day.max(last_day - TimeDelta::days(PLAYER_SEARCH_DAYS - 1));
        let query = sqlx::query_scalar!(
            "select v.id from generate_series(0, $3::date - $2::date) as day_offset, unnest($4::text[]) as name,
             lateral (
                select id from votes
                where listing_id = $1 and day = $2 + day_offset and player = name and username is not null limit 1
             ) v
             where $5::delivery_state is null or (select bool_or(state = $5) from deliveries where vote_id = v.id)",
            listing_id.0,
            window_start_day,
            last_day,
            player_keys,
            self.state as _,
        );
        let vote_ids = read_pool.fetch_all(query).await?;
        Ok((vote_ids, window_start_day.pred_opt().filter(|day| *day >= first_day).map(PageCursor::UntilDay)))
    }

    /// Searches by a state that has a partial index. The statement is not cached, because the planner selects that
    /// index only when it knows the value of `state`.
    ///
    /// The date filters read each vote's `day`, because `queued_at` changes when a delivery is postponed. So with a
    /// date filter, a page may scan all of the listing's deliveries in `state`.
    async fn search_by_state(&self, db: &PgPool, listing_id: ListingId) -> VoteIdPageResult {
        let mut vote_ids: Vec<Uuid> = sqlx::query_scalar(
            "with bound as (
                select coalesce((select queued_at from deliveries where vote_id = $5 limit 1), 'infinity') as queued_at
             )
             select vote_id from (
                select distinct d.queued_at, d.vote_id from bound, endpoints e, lateral (
                    select queued_at, vote_id from deliveries d
                    where endpoint_id = e.id and state = $2
                      and d.queued_at <= bound.queued_at and (d.queued_at < bound.queued_at or vote_id < $5)
                      and ($3::date is null and $4::date is null or (
                          select day between coalesce($3, day) and coalesce($4, day) from votes where id = d.vote_id
                      ))
                    order by queued_at desc, vote_id desc limit $6
                ) d
                where e.listing_id = $1
             ) matches order by queued_at desc, vote_id desc limit $6",
        )
        .bind(listing_id)
        .bind(self.state)
        .bind(self.first_day)
        .bind(self.last_day)
        .bind(self.before_vote_id)
        .bind(PAGE_SIZE as i64 + 1)
        .persistent(false)
        .fetch_all(db)
        .await?;
        let next_cursor = (vote_ids.len() > PAGE_SIZE).then(|| PageCursor::BeforeVote(vote_ids[PAGE_SIZE - 1]));
        vote_ids.truncate(PAGE_SIZE);
        Ok((vote_ids, next_cursor))
    }

    /// Scans votes by descending `seq`. The date filters are converted to bounds on `seq`, which reads every vote of
    /// the first and the last day.
    async fn search_by_sequence(&self, read_pool: &ReadPool, listing_id: ListingId) -> VoteIdPageResult {
        let (first_day, last_day) = match self.first_day.or(self.last_day) {
            None => (None, None),
            Some(_) => match self.find_day_range(read_pool, listing_id).await? {
                Some((first_day, last_day)) => (self.first_day.and(Some(first_day)), self.last_day.and(Some(last_day))),
                None => return Ok(Default::default()),
            },
        };
        let scan_limit = if self.state.is_some() { MAX_SCANNED_ROWS } else { PAGE_SIZE };
        let query = sqlx::query!(
            r#"select id, day between coalesce($2, day) and coalesce($3, day) and (
                          $4::delivery_state is null
                          or coalesce((select bool_or(state = $4) from deliveries where vote_id = v.id), false)
                      ) as "is_match!"
               from (
                  select id, seq, day from votes
                  where listing_id = $1
                    and seq >= coalesce((select min(seq + 0) from votes where listing_id = $1 and day = $2), 0)
                    and seq <= coalesce((select seq - 1 from votes where id = $5 and listing_id = $1),
                                        (select max(seq + 0) from votes where listing_id = $1 and day = $3),
                                        9223372036854775807)
                  order by seq desc limit $6
               ) v order by seq desc"#,
            listing_id.0,
            first_day,
            last_day,
            self.state as _,
            self.before_vote_id,
            scan_limit as i64 + 1,
        );
        let scanned_rows = read_pool.fetch_all(query).await?;
        let mut vote_ids = Vec::new();
        for (scanned_count, row) in (1..).zip(&scanned_rows) {
            vote_ids.extend(row.is_match.then_some(row.id));
            if (vote_ids.len() == PAGE_SIZE || scanned_count == scan_limit) && scanned_count < scanned_rows.len() {
                return Ok((vote_ids, Some(PageCursor::BeforeVote(row.id))));
            }
        }
        Ok((vote_ids, None))
    }
}

/// Returns each `votes.player` key that `input` may be stored as, such as with and without a Bedrock prefix.
fn list_player_keys(rules: &NameRules, input: &str) -> Vec<String> {
    let names = [None, Some(Edition::Bedrock)].into_iter().filter_map(|edition| rules.parse_name(input, edition).ok());
    let mut player_keys: Vec<_> = names.map(|name| name.to_key()).chain([input.to_ascii_lowercase()]).collect();
    player_keys.sort();
    player_keys.dedup();
    player_keys
}
