//! Applies and undoes voidings, at most `MAX_STEP_VOTES` votes per transaction.
//!
//! A new vote blocks on a locked tally, and a duplicate vote blocks on the row that it conflicts with, so one long
//! transaction would make votes time out. Each step updates votes, tallies and rewards atomically: the tallies always
//! match the ledger, and any node can run the next step.

use std::time::Duration;

use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::acquire_advisory_lock;
use crate::delivery::{DeliveryState, resend};
use crate::ids::{ListingId, VoidingId};
use crate::stats;
use crate::votes::amendments;

const MAX_STEP_VOTES: i64 = 500;
/// Maximum number of `(listing, day)` groups in a step. Each costs one more statement while the tallies are locked.
const MAX_STEP_LISTING_DAYS: usize = 25;
/// Number of consecutive failed steps that are retried.
const MAX_STEP_RETRIES: u32 = 10;
const STEP_RETRY_DELAY: Duration = Duration::from_millis(250);

/// Runs steps until every voiding is finished. The caller should then refresh the catalog and call
/// `Pipeline::request_sweep`.
pub async fn finish_voidings(db: PgPool) -> anyhow::Result<()> {
    let mut failure_count = 0;
    loop {
        match run_step(&db).await {
            Ok(false) => return Ok(()),
            Ok(true) => failure_count = 0,
            Err(error) if failure_count == MAX_STEP_RETRIES => return Err(error.into()),
            Err(_) => {
                failure_count += 1;
                tokio::time::sleep(STEP_RETRY_DELAY).await;
            }
        }
    }
}

/// Runs one step of the oldest unfinished voiding. Returns `false` if there is none.
async fn run_step(db: &PgPool) -> sqlx::Result<bool> {
    let mut transaction = db.begin().await?;
    acquire_advisory_lock(&mut transaction).await?;
    let next_query = sqlx::query!(
        r#"select id, undone_at is not null as "is_undo!" from voidings where not finished order by id limit 1"#
    );
    let Some(voiding) = next_query.fetch_optional(&mut *transaction).await? else { return Ok(false) };
    let (id, is_undo) = (VoidingId(voiding.id), voiding.is_undo);

    // The sort order matches the index. An undo selects both applied and unapplied rows, and deletes them until none
    // remain.
    let pending_votes = sqlx::query!(
        "select vote_id, listing_id, day from voiding_votes where voiding_id = $1 and applied <= $2
         order by applied, listing_id, day limit $3",
        id.0,
        is_undo,
        MAX_STEP_VOTES,
    )
    .fetch_all(&mut *transaction)
    .await?;
    if pending_votes.is_empty() {
        finalize_voiding(&mut transaction, id).await?;
    } else {
        let listing_days =
            pending_votes.chunk_by(|a, b| (a.listing_id, a.day) == (b.listing_id, b.day)).take(MAX_STEP_LISTING_DAYS);
        let (vote_ids, listing_ids): (Vec<_>, Vec<_>) =
            listing_days.flatten().map(|vote| (vote.vote_id, ListingId(vote.listing_id))).unzip();
        apply_step(&mut transaction, id, is_undo, &vote_ids, &listing_ids).await?;
    }
    transaction.commit().await?;
    Ok(true)
}

async fn apply_step(
    db: &mut PgConnection,
    id: VoidingId,
    is_undo: bool,
    vote_ids: &[Uuid],
    listing_ids: &[ListingId],
) -> sqlx::Result<()> {
    // New votes block on this transaction's locks. `lock_timeout` makes it fail instead of waiting for a lock, and
    // `idle_in_transaction_session_timeout` aborts it if this node hangs.
    sqlx::query!(
        "select set_config(name, value, true) from (values ('lock_timeout', '500ms'), ('enable_seqscan', 'off'),
            ('jit', 'off'), ('idle_in_transaction_session_timeout', '2s')) as settings (name, value)",
    )
    .fetch_all(&mut *db)
    .await?;
    let progress_query = match is_undo {
        true => sqlx::query!("delete from voiding_votes where vote_id = any($1)", vote_ids),
        false => sqlx::query!("update voiding_votes set applied = true where vote_id = any($1)", vote_ids),
    };
    progress_query.execute(&mut *db).await?;

    let changed_ids = amendments::set_voided(db, vote_ids, listing_ids, !is_undo).await?;
    let changed_count = changed_ids.len() as i64;
    let (cancelled_count, reopened_count) = match is_undo {
        true => (0, resend::reopen_deliveries(&mut *db, &changed_ids, None, &[DeliveryState::Cancelled]).await?),
        false => (resend::cancel_deliveries(&mut *db, &changed_ids).await?, 0),
    };
    sqlx::query!(
        "update voidings set voided_count = voided_count - $2, cancelled_reward_count = cancelled_reward_count + $3,
                             reopened_reward_count = reopened_reward_count + $4
         where id = $1",
        id.0,
        if is_undo { changed_count } else { -changed_count },
        cancelled_count.cast_signed(),
        reopened_count.cast_signed(),
    )
    .execute(db)
    .await
    .map(drop)
}

/// Marks the voiding as finished and recounts the affected daily and monthly statistics. The recount is slow, so it
/// runs last and locks no tally.
async fn finalize_voiding(db: &mut PgConnection, id: VoidingId) -> sqlx::Result<()> {
    let voiding = sqlx::query!(
        r#"update voidings set finished = true where id = $1
           returning listing_ids as "listing_ids: Vec<ListingId>", days"#,
        id.0,
    )
    .fetch_one(&mut *db)
    .await?;
    stats::recount_days(db, &voiding.listing_ids, &voiding.days).await
}
