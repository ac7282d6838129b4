//! Deletes old rows of the attempt log.

use sqlx::PgPool;

/// Covers all of the previous month, so that an owner can still investigate a complaint about it.
pub const ATTEMPT_RETENTION_DAYS: i32 = 62;
/// Rows deleted by one statement, which keeps each transaction short.
const PRUNE_BATCH_SIZE: i64 = 5000;

pub async fn prune_attempts(db: &PgPool) -> sqlx::Result<()> {
    let build_query = || {
        sqlx::query!(
            "delete from attempts where ctid = any(array(
                select ctid from attempts where started_at < now() - make_interval(days => $1) limit $2
             ))",
            ATTEMPT_RETENTION_DAYS,
            PRUNE_BATCH_SIZE,
        )
    };
    while build_query().execute(db).await?.rows_affected() > 0 {}
    Ok(())
}
