//! An account's vote history and voting streak.

use chrono::NaiveDate;
use futures_util::future::try_join_all;
use sqlx::PgPool;
use uuid::Uuid;

use super::receipt::{Receipt, ReceiptLoader};
use crate::ids::AccountId;
use crate::platform::read_pool::ReadPool;

/// Consecutive days with at least one non-voided vote.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct VoteStreak {
    /// Length of the streak that ends today or yesterday, otherwise 0.
    pub current_length: usize,
    pub best_length: usize,
    pub has_voted_today: bool,
    /// Number of days with a vote, consecutive or not.
    pub total_day_count: usize,
}

impl VoteStreak {
    /// The recursive query reads one vote per day, however many the account cast on that day.
    pub async fn load_for_account(db: &PgPool, account_id: AccountId, today: NaiveDate) -> sqlx::Result<Self> {
        let query = sqlx::query_scalar(
            "with recursive days (day) as (
                select 'infinity'::date
                union all
                select earlier.day from days, lateral (
                    select day from votes where account_id = $1 and day < days.day and voided_at is null
                    order by day desc limit 1
                ) earlier
             )
             select day from days where isfinite(day) order by day desc",
        );
        Ok(Self::from_days(&query.bind(account_id).persistent(false).fetch_all(db).await?, today))
    }

    /// `days` must be distinct and sorted newest first.
    fn from_days(days: &[NaiveDate], today: NaiveDate) -> Self {
        let iter_runs = || days.chunk_by(|later, earlier| earlier.succ_opt() == Some(*later));
        Self {
            current_length: iter_runs()
                .next()
                .filter(|run| (today - run[0]).num_days() <= 1)
                .map_or_default(<[_]>::len),
            best_length: iter_runs().map(<[_]>::len).max().unwrap_or(0),
            has_voted_today: days.first() == Some(&today),
            total_day_count: days.len(),
        }
    }
}

pub struct VoteHistory {
    /// Newest first.
    pub receipts: Vec<Receipt>,
    /// The `before` value for the next page, or `None` on the last page.
    pub next_cursor: Option<Uuid>,
}

pub async fn list_account_votes(
    read_pool: &ReadPool,
    receipt_loader: &ReceiptLoader,
    account_id: AccountId,
    before: Option<Uuid>,
    limit: usize,
) -> sqlx::Result<VoteHistory> {
    let query = sqlx::query_scalar!(
        "select id from votes
         where account_id = $1 and day <= coalesce((select day from votes where id = $2), 'infinity')
           and ($2 is null or (day, seq) < (select day, seq from votes where id = $2))
         order by day desc, seq desc limit $3",
        account_id.0,
        before,
        limit as i64 + 1,
    );
    let ids = read_pool.fetch_all(query).await?;
    let receipts = try_join_all(ids.iter().take(limit).map(|&id| receipt_loader.load_row(id))).await?;
    let receipts: Vec<_> = receipts.into_iter().flatten().collect();
    Ok(VoteHistory {
        next_cursor: receipts.last().map(|last_receipt| last_receipt.id).filter(|_| ids.len() > limit),
        receipts,
    })
}

pub struct AccountVote {
    /// `None` for an anonymous vote.
    pub username: Option<String>,
}

/// Returns `None` unless `account_id` cast the vote `vote_id`.
pub async fn find_account_vote(db: &PgPool, account_id: AccountId, vote_id: Uuid) -> sqlx::Result<Option<AccountVote>> {
    sqlx::query_as!(AccountVote, "select username from votes where id = $1 and account_id = $2", vote_id, account_id.0)
        .fetch_optional(db)
        .await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_streak_lengths(days_ago: &[u64]) -> (usize, usize) {
        let today: NaiveDate = "2027-03-02".parse().unwrap();
        let days: Vec<_> = days_ago.iter().map(|day_offset| today - chrono::Days::new(*day_offset)).collect();
        let streak = VoteStreak::from_days(&days, today);
        (streak.current_length, streak.best_length)
    }

    #[test]
    fn streak_ends_only_after_a_full_missed_day() {
        assert_eq!(compute_streak_lengths(&[]), (0, 0));
        assert_eq!(compute_streak_lengths(&[0, 1, 2]), (3, 3));
        assert_eq!(compute_streak_lengths(&[1, 2]), (2, 2));
        assert_eq!(compute_streak_lengths(&[2, 3]), (0, 2));
        assert_eq!(compute_streak_lengths(&[0, 2, 3, 4]), (1, 3));
    }
}
