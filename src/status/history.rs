//! Player count and uptime history: hourly for 7 days, and per UTC day for 90.

use chrono::{DateTime, NaiveDate, NaiveTime, TimeDelta, Timelike, Utc};
use sqlx::PgExecutor;

use crate::ids::ListingId;
use crate::platform::read_pool::ReadPool;

const HOURLY_RETENTION_DAYS: i32 = 7;
const DAILY_RETENTION_DAYS: i32 = 90;

#[derive(Debug, Clone, PartialEq)]
pub struct HourlyStatus {
    pub start: DateTime<Utc>,
    /// The peak player count: 0 if the server was offline, and `None` if there is no data.
    pub players: Option<i32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct DailyStatus {
    pub day: NaiveDate,
    /// From 0 to 1, or `None` if the server was not pinged that day.
    pub uptime: Option<f32>,
    pub peak_players: Option<i32>,
}

/// Both series are oldest first, with no gaps.
pub struct StatusHistory {
    pub hours: Vec<HourlyStatus>,
    pub days: Vec<DailyStatus>,
}

impl StatusHistory {
    /// Loads [`HOURLY_RETENTION_DAYS`] of hourly data and `day_count` days of daily data, both ending at `now`.
    /// `day_count` must be greater than [`HOURLY_RETENTION_DAYS`].
    pub async fn load_recent(
        read_pool: &ReadPool,
        listing_id: ListingId,
        now: DateTime<Utc>,
        day_count: u8,
    ) -> sqlx::Result<Self> {
        let first_day = now.date_naive() - TimeDelta::days(i64::from(day_count) - 1);
        let query = sqlx::query!(
            r#"select day, (success_count::real / check_count)::real as "uptime!", peak_players,
                      hourly_players as "hourly_players: Vec<Option<i32>>"
               from status_days where listing_id = $1 and day >= $2 order by day"#,
            listing_id.0,
            first_day,
        );
        let rows = read_pool.fetch_all(query).await?;
        let get_row = |day| Some(&rows[rows.binary_search_by_key(&day, |row| row.day).ok()?]);

        let current_hour = now.date_naive().and_time(NaiveTime::MIN).and_utc() + TimeDelta::hours(now.hour().into());
        let build_hour = |hours_ago: i32| {
            let start = current_hour - TimeDelta::hours(hours_ago.into());
            let players =
                get_row(start.date_naive()).and_then(|row| *row.hourly_players.as_ref()?.get(start.hour() as usize)?);
            HourlyStatus { start, players }
        };
        let build_day = |day| DailyStatus {
            day,
            uptime: get_row(day).map(|row| row.uptime),
            peak_players: get_row(day).and_then(|row| row.peak_players),
        };
        Ok(Self {
            hours: (0..24 * HOURLY_RETENTION_DAYS).rev().map(build_hour).collect(),
            days: first_day.iter_days().take(day_count.into()).map(build_day).collect(),
        })
    }
}

pub async fn prune_history(db: impl PgExecutor<'_>, now: DateTime<Utc>) -> sqlx::Result<()> {
    sqlx::query!(
        "with deleted as (delete from status_days where day < $1::date - $3::integer)
         update status_days set hourly_players = null
         where day < $1 - $2::integer and day >= $1 - $3 and hourly_players is not null",
        now.date_naive(),
        HOURLY_RETENTION_DAYS,
        DAILY_RETENTION_DAYS,
    )
    .execute(db)
    .await?;
    Ok(())
}
