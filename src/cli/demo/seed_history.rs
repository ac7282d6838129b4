//! Seeds a sample listing's votes and ping history, from the start of last month.

use std::ops::Range;

use chrono::{DateTime, Days, Months, NaiveDate, NaiveTime, TimeDelta, Utc};
use sqlx::PgConnection;

use super::PING_INTERVAL;
use super::samples::{SampleListing, SampleRewardKind, SampleServerKind};
use crate::delivery::DeliveryState;
use crate::ids::ListingId;
use crate::platform::clock::Clock;
use crate::stats;
use crate::votes::tally;

pub fn get_first_seeded_day(today: NaiveDate) -> NaiveDate {
    *stats::months::get_month_range(today - Months::new(1)).start()
}

/// Seeds only the days after the listing's last vote, so that a later run fills the gap.
pub async fn seed_history(
    db: &mut PgConnection,
    clock: &Clock,
    listing_id: ListingId,
    sample: &SampleListing,
) -> anyhow::Result<()> {
    let (now, today) = (clock.now(), clock.today());
    let first_day = get_first_seeded_day(today);
    let last_vote_day = sqlx::query_scalar!(
        "update listings set created_at = least(created_at, $2::timestamptz - (90 - id) * interval '1 day')
         where id = $1 returning (select max(day) from votes where listing_id = $1)",
        listing_id.0,
        clock.get_day_start(first_day),
    )
    .fetch_one(&mut *db)
    .await?;
    let days = first_day.iter_days().take_while(|&day| day <= today);
    let days: Vec<_> = days.filter(|&day| Some(day) > last_vote_day).collect();
    for &day in &days {
        let time_range = clock.get_day_start(day)..clock.get_day_end(day).min(now);
        seed_votes(db, listing_id, sample, day, time_range).await?;
        seed_pings(db, clock, listing_id, sample, day).await?;
    }
    Ok(stats::recount_days(db, &[listing_id], &days).await?)
}

/// Inserts the votes of `day` at random times from `start` to `end`, and adds them to the tally. Players with low
/// numbers vote most often. Only votes from the last 7 days get a delivery.
async fn seed_votes(
    db: &mut PgConnection,
    listing_id: ListingId,
    sample: &SampleListing,
    day: NaiveDate,
    Range { start, end }: Range<DateTime<Utc>>,
) -> sqlx::Result<()> {
    let scale_factor = ((end - start).as_seconds_f64() / 86_400.0).max(0.3) * rand::random_range(0.7..1.3);
    let vote_count = (f64::from(sample.votes) * scale_factor).ceil() as i32;
    let state =
        if sample.rewards == SampleRewardKind::Classic { DeliveryState::Sent } else { DeliveryState::Delivered };
    sqlx::query!(
        "with voters as (
             select 'Sample' || (array['Fox', 'Bee', 'Golem', 'Panda', 'Llama', 'Squid', 'Wolf'])[n % 7 + 1] || n
                        as name,
                    $3::timestamptz + ($4::timestamptz - $3) * random() as cast_at
             from generate_series(1, 3 * $5::integer + 5) as n order by random() * (n + 8) limit $5
         ), new_votes as (
             insert into votes (id, cast_at, listing_id, day, scope, player, username)
             select gen_random_uuid(), cast_at, $1::integer, $2::date, $1, lower(name), name
             from voters order by cast_at
             returning id, cast_at, player, (40 + 400 * random() ^ 2)::integer as duration_ms
         ), new_deliveries as (
             select v.id, v.cast_at, v.player, v.duration_ms, e.id as endpoint_id
             from new_votes v join endpoints e on e.listing_id = $1 and e.removed_at is null
             where v.cast_at > now() - interval '7 days'
         ), new_attempts as (
             insert into attempts (vote_id, started_at, endpoint_id, attempt, duration_ms)
             select id, cast_at, endpoint_id, 1, duration_ms from new_deliveries
         )
         insert into deliveries
             (vote_id, endpoint_id, state, player_hash, queued_at, due_at, settled_at, attempt, try_count)
         select id, endpoint_id, $6::delivery_state, hashtextextended(player, 0), cast_at, cast_at,
                cast_at + duration_ms * interval '1 ms', 1, 1
         from new_deliveries",
        listing_id.0,
        day,
        start,
        end,
        vote_count,
        state as _,
    )
    .execute(&mut *db)
    .await?;
    tally::add_votes(db, listing_id, day, vote_count.into()).await
}

async fn seed_pings(
    db: &mut PgConnection,
    clock: &Clock,
    listing_id: ListingId,
    sample: &SampleListing,
    day: NaiveDate,
) -> sqlx::Result<()> {
    let uptime = match sample.server {
        SampleServerKind::Down if day + Days::new(3) > clock.today() => 0.0,
        SampleServerKind::Flaky => rand::random_range(0.8..1.0),
        _ if rand::random_bool(0.04) => rand::random_range(0.93..0.99),
        _ => 1.0,
    };
    let hours = (0..24).map(|hour| day.and_time(NaiveTime::MIN).and_utc() + TimeDelta::hours(hour));
    let hourly_players = hours
        .filter(|&hour| hour < clock.now())
        .map(|hour| if uptime > 0.0 { sample.simulate_player_count(hour) } else { 0 });
    sqlx::query!(
        "insert into status_days (listing_id, day, check_count, success_count, peak_players, hourly_players)
         select $1, $2, count(*) * $3::float8, count(*) * $3 * $4::float8, max(players), $5
         from unnest($5::integer[]) as players
         having count(*) > 0 on conflict do nothing",
        listing_id.0,
        day,
        3600.0 / PING_INTERVAL.as_secs_f64(),
        uptime,
        &hourly_players.map(u32::cast_signed).collect::<Vec<_>>(),
    )
    .execute(db)
    .await?;
    Ok(())
}
