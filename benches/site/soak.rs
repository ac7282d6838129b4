//! Soak test: votes at a fixed rate for a long time, to detect latency drift, memory growth and table bloat.

use std::time::Duration;

use crate::environment::{BenchEnvironment, read_cpu_seconds, read_memory_mb};
use crate::{data, load, votes};

const VOTES_PER_SECOND: u32 = 200;
const SAMPLE_COUNT: u32 = 6;

pub async fn run_soak_test(environment: &BenchEnvironment, duration: Duration) -> anyhow::Result<()> {
    println!(
        "\n| {VOTES_PER_SECOND} votes/s | Response, median ms | 99th | Max | Site, µs a vote | Site, MB | Queue index, kB | Tallies, kB | Dead deliveries |\n\
         |---|--:|--:|--:|--:|--:|--:|--:|--:|"
    );
    let (pid, started_at) = (environment.get_pid()?, tokio::time::Instant::now());
    let initial_bytes = data::measure_vote_storage(environment).await?;
    for _ in 0..SAMPLE_COUNT {
        let initial_cpu_seconds = read_cpu_seconds(pid).unwrap_or_default();
        let timings = votes::send_fixed_rate_votes(
            environment,
            VOTES_PER_SECOND,
            duration / SAMPLE_COUNT,
            environment.listing_count,
        )
        .await?;
        environment.wait_for_empty_queue().await?;
        println!(
            "| {:.0} min | {} | {:.0} | {:.0} | {} | {} | {} |",
            started_at.elapsed().as_secs_f64() / 60.0,
            load::format_percentiles(timings.iter().map(|timing| timing.responded_at - timing.sent_at)),
            (read_cpu_seconds(pid).unwrap_or_default() - initial_cpu_seconds) * 1e6 / timings.len() as f64,
            read_memory_mb(pid, "VmRSS").unwrap_or_default(),
            environment.query_i64("select pg_relation_size('deliveries_open') / 1024").await?,
            environment.query_i64("select pg_total_relation_size('tallies') / 1024").await?,
            environment.query_i64("select n_dead_tup from pg_stat_user_tables where relname = 'deliveries'").await?,
        );
    }
    let vote_count = u64::from(VOTES_PER_SECOND) * duration.as_secs();
    println!(
        "\nDisk per million of these votes: {} MB",
        (data::measure_vote_storage(environment).await? - initial_bytes) / vote_count
    );
    Ok(())
}
