//! The retention job: erases expired voter data and delivery attempts. Votes and tallies are never deleted.

use std::sync::Arc;
use std::time::Duration;

use chrono::{NaiveDate, TimeDelta};
use sqlx::PgPool;

use crate::delivery;
use crate::platform::workers::Workers;
use crate::platform::{Platform, lease};

/// Retention of a vote's network hash: long enough to detect fraud in a month's ranking.
pub const NETWORK_RETENTION_DAYS: i64 = 35;
/// Maximum number of rows per statement, so that transactions stay short.
const PRUNE_BATCH_SIZE: i64 = 5000;

pub fn start_worker(platform: &Arc<Platform>, workers: &mut Workers) {
    let platform = Arc::clone(platform);
    workers.spawn_periodic("vote retention", Duration::from_hours(1), move || {
        let platform = Arc::clone(&platform);
        async move {
            lease::run_with_lease(&platform.db, "pruning", prune_expired_data(&platform.db, platform.clock.today()))
                .await
                .map(drop)
        }
    });
}

/// Clears `network`, `slot` and `captcha_id` of votes older than [`NETWORK_RETENTION_DAYS`], and for anonymous ones
/// also the columns that identify the voter. Then deletes the expired delivery attempts.
pub async fn prune_expired_data(db: &PgPool, today: NaiveDate) -> anyhow::Result<()> {
    let build_voter_update = || {
        sqlx::query!(
            "update votes set network = null, slot = null, captcha_id = null,
                              player = case when username is not null then player end,
                              player_uuid = case when username is not null then player_uuid end,
                              account_id = case when username is not null then account_id end
             where id = any(array(select id from votes where network is not null and day < $1 order by day limit $2))",
            today - TimeDelta::days(NETWORK_RETENTION_DAYS),
            PRUNE_BATCH_SIZE,
        )
    };
    while build_voter_update().execute(db).await?.rows_affected() > 0 {}
    Ok(delivery::retention::prune_attempts(db).await?)
}
