//! Benchmarks that are timed once: commands, start-up, the CSV export and a round of pings.

use std::process::Stdio;
use std::time::Duration;

use anyhow::ensure;
use tokio::time::{Instant, sleep};

use crate::environment::{BenchEnvironment, read_cpu_seconds, read_memory_mb, wait_until};

const MEMORY_SAMPLE_INTERVAL: Duration = Duration::from_millis(20);
/// How long the site is left idle before its memory is measured, so that the allocator has released unused pages.
pub const IDLE_DURATION: Duration = Duration::from_secs(10);

/// Runs `votestone` with `arguments`, and prints its elapsed time and peak memory.
pub async fn measure_command(environment: &BenchEnvironment, arguments: &[&str]) -> anyhow::Result<()> {
    let (started_at, mut peak_mb) = (Instant::now(), 0.0);
    let mut child = environment.build_command(arguments).stdout(Stdio::null()).spawn()?;
    let status = loop {
        peak_mb = child.id().and_then(|pid| read_memory_mb(pid, "VmHWM")).unwrap_or(peak_mb);
        tokio::select! {
            status = child.wait() => break status?,
            () = sleep(MEMORY_SAMPLE_INTERVAL) => {}
        }
    };
    ensure!(status.success(), "command {arguments:?} failed with {status}");
    println!("`{}`: {:.2?}, {peak_mb:.0} MB", arguments[0], started_at.elapsed());
    Ok(())
}

pub async fn measure_startup(environment: &mut BenchEnvironment) -> anyhow::Result<()> {
    let elapsed = environment.restart_site(&[]).await?;
    println!("Start-up: {elapsed:.2?}");
    let aggregated_count_sql = "select count(*) from aggregated_days where day >= (select max(day) - 2 from tallies)";
    wait_until(async || Ok(environment.query_i64(aggregated_count_sql).await? > 0)).await?;
    Ok(())
}

/// Measures the first round of pings, which is the worst case: every listing is due at once.
pub async fn measure_ping_round(environment: &mut BenchEnvironment) -> anyhow::Result<()> {
    environment.stop_site().await?;
    environment.execute_sql("truncate ping_schedule, statuses").await?;
    environment.restart_site(&[]).await?;
    let (started_at, initial_cpu_seconds) =
        (Instant::now(), read_cpu_seconds(environment.get_pid()?).unwrap_or_default());
    let pinged_count_sql = "select count(*) from (select listing_id from statuses union select listing_id from ping_schedule where failure_count > 0) p";
    wait_until(async || Ok(environment.query_i64(pinged_count_sql).await? as u64 >= environment.listing_count)).await?;
    let (elapsed, used_cpu_seconds) =
        (started_at.elapsed(), read_cpu_seconds(environment.get_pid()?).unwrap_or_default() - initial_cpu_seconds);
    println!("A round of pings: {elapsed:.0?}, {:.0}% of a core", 100.0 * used_cpu_seconds / elapsed.as_secs_f64());
    sleep(IDLE_DURATION).await;
    println!("Idle: {}", environment.format_memory_usage()?);
    Ok(())
}

pub async fn measure_commands(environment: &BenchEnvironment) -> anyhow::Result<()> {
    let (started_at, read_rss_mb) =
        (Instant::now(), || anyhow::Ok(read_memory_mb(environment.get_pid()?, "VmRSS").unwrap_or_default()));
    let (initial_mb, mut peak_mb, mut line_count) = (read_rss_mb()?, 0.0_f64, 0);
    let cookie = environment.owner_cookie_header.trim().trim_start_matches("cookie: ");
    let request = reqwest::Client::builder()
        .no_proxy()
        .build()?
        .get(format!("http://{}/dashboard/1/stats/votes.csv", environment.address));
    let mut response = request.header("cookie", cookie).send().await?.error_for_status()?;
    while let Some(chunk) = response.chunk().await? {
        line_count += chunk.iter().filter(|byte| **byte == b'\n').count();
        peak_mb = peak_mb.max(read_rss_mb()?);
    }
    println!("\nExport of {line_count} rows: {:.2?}, {:+.0} MB", started_at.elapsed(), peak_mb - initial_mb);
    measure_command(environment, &["check"]).await?;
    measure_command(environment, &["backup", "site.backup"]).await
}
