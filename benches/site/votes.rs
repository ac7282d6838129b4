//! Measures vote throughput, and the latency of new votes during background work.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use altcha::{Payload, SolveChallengeOptions};
use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DurationRound, TimeDelta, Utc};
use tokio::time::{Instant, sleep};

use crate::baselines;
use crate::environment::{BenchEnvironment, wait_until};
use crate::load::{self, HttpConnection, RequestTiming};

const CONNECTION_COUNT: usize = 128;
const BURST_VOTE_COUNT: u64 = 20_000;
const LATENCY_VOTE_RATE: u32 = 200;
const LATENCY_LISTING_COUNT: u64 = 100;
const LATENCY_DURATION: Duration = Duration::from_secs(20);

/// Reserves `count` unused voter numbers, and returns the first.
fn allocate_voters(count: u64) -> u64 {
    static NEXT_VOTER: AtomicU64 = AtomicU64::new(0);
    NEXT_VOTER.fetch_add(count, Ordering::Relaxed)
}

/// Returns `count` evenly spaced listing ids. The rollover locks tallies in id order, so adjacent ids would all block
/// for the same time.
fn select_spaced_listings(environment: &BenchEnvironment, count: u64) -> Vec<u64> {
    (1..=count).map(|index| index * environment.listing_count / count).collect()
}

fn pick_listing(voter: u64, listing_ids: &[u64]) -> u64 {
    listing_ids[voter as usize * 7919 % listing_ids.len()]
}

fn build_json_vote(voter: u64, listing_ids: &[u64]) -> String {
    let path = format!("/api/v1/servers/s{}/votes", pick_listing(voter, listing_ids));
    load::build_post_request(&path, voter, "json", &format!(r#"{{"username":"v{voter}"}}"#))
}

/// Sends `rate` votes per second for `duration`, spread over `listing_count` listings. Each timing's `index` is its
/// voter number.
pub async fn send_fixed_rate_votes(
    environment: &BenchEnvironment,
    rate: u32,
    duration: Duration,
    listing_count: u64,
) -> anyhow::Result<Vec<RequestTiming>> {
    let listing_ids = select_spaced_listings(environment, listing_count);
    let first_voter = allocate_voters(u64::from(rate) * (duration.as_secs() + 1));
    let timings = load::run_fixed_rate(environment.address, rate, duration, |index| {
        build_json_vote(first_voter + index, &listing_ids)
    })
    .await?;
    Ok(timings.into_iter().map(|timing| RequestTiming { index: first_voter + timing.index, ..timing }).collect())
}

pub async fn measure_throughput(environment: &mut BenchEnvironment) -> anyhow::Result<()> {
    println!("\n| Votes | Counted/s | Delivered/s |\n|---|--:|--:|");
    let (all_listings, single_listing) = (select_spaced_listings(environment, environment.listing_count), [1]);
    measure_burst(environment, "JSON, over all listings", |voter, _| build_json_vote(voter, &all_listings)).await?;
    measure_burst(environment, "JSON, for one listing", |voter, _| build_json_vote(voter, &single_listing)).await?;

    // Verifying a proof of work costs the same at any effort, and solving it is client-side, so use the minimum effort.
    environment.restart_site(&["--captcha=pow", "--pow-effort=1"]).await?;
    let (mut connection, mut captcha_payloads) = (HttpConnection::connect_to(environment.address).await?, Vec::new());
    for _ in 0..BURST_VOTE_COUNT {
        let challenge =
            serde_json::from_slice(connection.send_request(&load::build_get_request("/api/v1/challenge", "")).await?)?;
        let solution = altcha::solve_challenge(SolveChallengeOptions::new(&challenge))?
            .context("no solution found for the proof-of-work challenge")?;
        let captcha_payload = BASE64_STANDARD.encode(serde_json::to_vec(&Payload { challenge, solution })?);
        captcha_payloads.push(url::form_urlencoded::byte_serialize(captcha_payload.as_bytes()).collect::<String>());
    }
    measure_burst(environment, "Form with a proof of work", |voter, index| {
        let body = format!("username=v{voter}&captcha={}", captcha_payloads[index as usize]);
        load::build_post_request(
            &format!("/servers/s{}/vote", pick_listing(voter, &all_listings)),
            voter,
            "x-www-form-urlencoded",
            &body,
        )
    })
    .await?;

    environment.stop_site().await?;
    println!(
        "| Postgres alone, a vote to a statement | {:.0} | |",
        baselines::measure_vote_inserts(environment, 1).await?
    );
    println!(
        "| Postgres alone, {CONNECTION_COUNT} to a statement | {:.0} | |",
        baselines::measure_vote_inserts(environment, CONNECTION_COUNT as u32).await?
    );
    println!("| Sockets alone | | {:.0} |", baselines::measure_votifier_sends(environment).await?);
    environment.restart_site(&[]).await.map(drop)
}

/// Measures delivery with `--drain-eager=false`: one vote per second for two drain intervals, then a burst of 90, which
/// takes three.
pub async fn measure_paced_delivery(environment: &mut BenchEnvironment) -> anyhow::Result<()> {
    environment.restart_site(&["--drain-eager=false"]).await?;
    let timings = send_fixed_rate_votes(environment, 1, Duration::from_secs(30), environment.listing_count).await?;
    let mean_latency =
        collect_reward_latencies(environment, &timings).await?.iter().sum::<Duration>() / timings.len() as u32;
    let started_at = Instant::now();
    send_fixed_rate_votes(environment, 90, Duration::from_secs(1), environment.listing_count).await?;
    environment.wait_for_empty_queue().await?;
    println!(
        "\nPaced: {:.1} deliveries/s, and below that a mean wait of {mean_latency:.1?}",
        90.0 / started_at.elapsed().as_secs_f64()
    );
    environment.restart_site(&[]).await.map(drop)
}

async fn measure_burst(
    environment: &BenchEnvironment,
    name: &str,
    build_request: impl Fn(u64, u64) -> String,
) -> anyhow::Result<()> {
    let (started_at, first_voter) = (Instant::now(), allocate_voters(BURST_VOTE_COUNT));
    let vote_rate = load::run_closed_loop(environment.address, CONNECTION_COUNT, |index| {
        (index < BURST_VOTE_COUNT).then(|| build_request(first_voter + index, index))
    })
    .await?
    .rate;
    environment.wait_for_empty_queue().await?;
    println!("| {name} | {vote_rate:.0} | {:.0} |", BURST_VOTE_COUNT as f64 / started_at.elapsed().as_secs_f64());
    Ok(())
}

pub async fn measure_latency_under_load(environment: &mut BenchEnvironment) -> anyhow::Result<()> {
    println!(
        "\n| {LATENCY_VOTE_RATE} new votes/s, in ms | Response, median | 99th | Max | Reward, median | 99th | Max |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    environment.execute_sql("checkpoint").await?;
    measure_vote_latency(environment, "Idle site").await?;

    let down_filter_sql =
        format!("listing_id <> all(array{:?})", select_spaced_listings(environment, LATENCY_LISTING_COUNT));
    environment
        .execute_sql(&format!(
            "update endpoints set down_since = now(), probe_at = now() + interval '1 day' where {down_filter_sql};
             update deliveries d set state = 'held', held_at = now(), settled_at = null, player_hash = hashtext(vote_id::text)
             from endpoints e where e.id = d.endpoint_id and {down_filter_sql} and vote_id < '{:032x}'",
            environment.vote_count.min(1_000_000)
        ))
        .await?;

    environment.execute_sql("update endpoints set down_notified = down_since is not null").await?;
    environment.execute_sql("vacuum analyze deliveries, endpoints").await?;
    environment.execute_sql("checkpoint").await?;
    let count_held = async |environment: &BenchEnvironment| {
        environment.query_i64("select count(*) from deliveries where state = 'held'").await
    };
    let held_count = count_held(environment).await?;
    measure_vote_latency(environment, &format!("{held_count} held")).await?;

    environment.execute_sql("update endpoints set down_since = null, probe_at = null").await?;
    let (initial_connection_count, any_held_sql) = (
        count_connections(environment),
        "select count(*) from (select from deliveries where state = 'held' limit 1) h",
    );
    wait_until(async || {
        Ok(count_connections(environment) > initial_connection_count + 1000
            || environment.query_i64(any_held_sql).await? == 0)
    })
    .await?;
    let (started_at, initial_connection_count) = (Instant::now(), count_connections(environment));
    measure_vote_latency(environment, "Backlog draining").await?;
    let drain_rate = (count_connections(environment) - initial_connection_count) as f64
        / started_at.elapsed().as_secs_f64()
        - f64::from(LATENCY_VOTE_RATE);
    environment.execute_sql(&format!("update endpoints set down_since = now() where {down_filter_sql}")).await?;

    // The rollover job runs at the start of each minute, so shift the site's midnight to a minute boundary.
    let rollover_at = (Utc::now() + TimeDelta::seconds(90)).duration_trunc(TimeDelta::minutes(1))?;
    environment.clock_shift = environment.now().duration_trunc(TimeDelta::days(1))? + TimeDelta::days(1) - rollover_at;
    environment.restart_site(&[]).await?;
    sleep((rollover_at - LATENCY_DURATION / 2 - Utc::now()).to_std()?).await;
    measure_vote_latency(environment, "During the midnight rollover").await?;
    measure_vote_latency(environment, "After the rollover, during aggregation").await?;
    println!("\nThe backlog drained at {drain_rate:.0}/s.");
    Ok(())
}

fn count_connections(environment: &BenchEnvironment) -> usize {
    environment.receivers.iter().map(|receiver| receiver.connection_times().len()).sum()
}

async fn measure_vote_latency(environment: &BenchEnvironment, name: &str) -> anyhow::Result<()> {
    let timings =
        send_fixed_rate_votes(environment, LATENCY_VOTE_RATE, LATENCY_DURATION, LATENCY_LISTING_COUNT).await?;
    let reward_percentiles =
        load::format_percentiles(collect_reward_latencies(environment, &timings).await?.into_iter());
    let response_percentiles =
        load::format_percentiles(timings.iter().map(|timing| timing.responded_at - timing.sent_at));
    println!("| {name} | {response_percentiles} | {reward_percentiles} |");
    Ok(())
}

/// Returns, for each vote, the time from its request to its arrival at the receiver.
async fn collect_reward_latencies(
    environment: &BenchEnvironment,
    timings: &[RequestTiming],
) -> anyhow::Result<Vec<Duration>> {
    environment.wait_for_empty_queue().await?;
    let arrival_times: HashMap<_, _> = environment
        .receivers
        .iter()
        .flat_map(|receiver| receiver.votes())
        .map(|vote| (vote.username, vote.received_at))
        .collect();
    Ok(timings.iter().map(|timing| arrival_times[&format!("v{}", timing.index)] - timing.sent_at.into_std()).collect())
}
