//! Recounts the tallies from the ledger.

use chrono::NaiveDate;
use sqlx::types::Json;
use sqlx::{PgExecutor, PgPool};

use crate::ids::ListingId;

/// The names of a tally's counters, in the order of the arrays in a [`TallyMismatch`].
pub const COUNTER_NAMES: [&str; 5] = ["today", "yesterday", "month", "last_month", "total"];

/// Recounts the listing `$1`, or all listings if it is null, in one scan of the ledger. `tallies` is read in a subquery
/// because Postgres has no statistics for a materialised CTE, and would choose a quadratic join.
pub const RECOUNT_SQL: &str = "
    with parts as (
        select listing_id, day, 1::bigint as in_day, 1::bigint as in_month, 1::bigint as in_total
        from votes where voided_at is null and ($1::integer is null or listing_id = $1)
        union all
        select listing_id, day, 0, month, total from imported_vote_counts
    ), recount as (
        select listing_id, jsonb_build_array(
                   coalesce(sum(in_day) filter (where p.day = t.day), 0),
                   coalesce(sum(in_day) filter (where p.day = t.day - 1), 0),
                   coalesce(sum(in_month) filter (where p.day >= month and p.day < next_month), 0),
                   coalesce(sum(in_month) filter (where p.day >= last_month and p.day < month), 0),
                   coalesce(sum(in_total), 0)
               ) as recounted
        from (
            select listing_id, day, (month_start - interval '1 month')::date as last_month, month_start::date as month,
                   (month_start + interval '1 month')::date as next_month
            from tallies, date_trunc('month', day::timestamp) as month_start
            where $1 is null or listing_id = $1 offset 0
        ) t left join parts p using (listing_id) group by listing_id
    )
    select listing_id, (select slug from listings where id = listing_id), day, stored, recounted
    from recount join tallies using (listing_id),
         jsonb_build_array(today, yesterday, month, last_month, total) as stored
    where stored <> recounted order by slug";

#[derive(Debug, sqlx::FromRow)]
pub struct TallyMismatch {
    pub listing_id: ListingId,
    pub slug: String,
    day: NaiveDate,
    pub stored: Json<[i64; 5]>,
    pub recounted: Json<[i64; 5]>,
}

/// Compares tallies and ledger within one snapshot, so concurrent votes cause no false mismatch.
pub async fn find_mismatches(db: &PgPool) -> sqlx::Result<Vec<TallyMismatch>> {
    recount_tallies(db, None).await
}

/// Adds the difference between the recount and the stored tally to the tally, so that the recount does not block votes.
pub async fn repair_tally(db: &PgPool, listing_id: ListingId) -> sqlx::Result<()> {
    let mut transaction = db.begin().await?;
    // Serialise repairs of one listing: two concurrent repairs would each add the same difference.
    sqlx::query!("select pg_advisory_xact_lock(hashtext('repair'), $1)", listing_id.0)
        .execute(&mut *transaction)
        .await?;
    while let Some(mismatch) = recount_tallies(&mut *transaction, Some(listing_id)).await?.pop() {
        let deltas: [i64; 5] = std::array::from_fn(|index| mismatch.recounted[index] - mismatch.stored[index]);
        let result = sqlx::query!(
            "update tallies set today = today + ($3::bigint[])[1], yesterday = yesterday + $3[2], month = month + $3[3],
                                last_month = last_month + $3[4], total = total + $3[5],
                                updated_xid = pg_current_xact_id()
             where listing_id = $1 and day = $2",
            listing_id.0,
            mismatch.day,
            deltas.as_slice(),
        )
        .execute(&mut *transaction)
        .await?;
        // No row is updated if the tally rolled over after the recount. The difference is then stale, so recount.
        if result.rows_affected() == 1 {
            break;
        }
    }
    transaction.commit().await
}

async fn recount_tallies(db: impl PgExecutor<'_>, listing_id: Option<ListingId>) -> sqlx::Result<Vec<TallyMismatch>> {
    sqlx::query_as(RECOUNT_SQL).bind(listing_id).persistent(false).fetch_all(db).await
}
