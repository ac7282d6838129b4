//! Benchmarks each feature of the release binary, through HTTP or the command line.
//!
//! It seeds a full data set and uses the default settings. All traffic is on loopback.

mod baselines;
mod commands;
mod data;
mod environment;
mod load;
mod pages;
mod reads;
mod soak;
mod votes;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, ValueEnum};

use self::environment::BenchEnvironment;

#[derive(Parser)]
#[command(name = "scripts/bench")]
struct BenchArgs {
    /// Scale factors to run at, where 1 is 5,000 listings and a million votes
    #[arg(long, value_delimiter = ',', default_value = "1,10")]
    scale: Vec<f64>,

    /// The benchmarks to run
    #[arg(long, value_delimiter = ',', default_value = "pings,reads,pages,votes,paced,commands,busy")]
    only: Vec<BenchPart>,

    /// How long each rate is measured
    #[arg(long, default_value = "2s", value_parser = humantime::parse_duration)]
    time: Duration,

    /// How long the soak test lasts
    #[arg(long, default_value = "1h", value_parser = humantime::parse_duration)]
    soak_time: Duration,

    /// Serve this file with bare axum, as a baseline
    #[arg(long, hide = true)]
    bare: Option<PathBuf>,

    /// Passed by `cargo bench`; ignored
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum BenchPart {
    /// One round of status pings, 30% of which time out
    Pings,
    /// Pages and API calls, compared with bare axum and pgbench
    Reads,
    /// Low-traffic pages, one request each
    Pages,
    /// Votes by JSON and by form, compared with Postgres alone and sockets alone
    Votes,
    /// Delivery with one pass per drain interval
    Paced,
    /// Export, check and backup
    Commands,
    /// Latency of new votes with a million held deliveries, a draining backlog and the midnight rollover
    Busy,
    /// Soak test: votes at a fixed rate for a long time
    Soak,
    /// Leave the site running until Ctrl-C, to profile it
    Stay,
}

fn main() -> anyhow::Result<()> {
    let args = BenchArgs::parse();
    votestone::platform::fd_limit::raise_fd_limit();
    if let Some(body_path) = &args.bare {
        return tokio::runtime::Runtime::new()?.block_on(baselines::serve_bare_axum(body_path));
    }
    // A single-threaded runtime leaves the other cores to the processes under test.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(run_benchmarks(args))
}

async fn run_benchmarks(args: BenchArgs) -> anyhow::Result<()> {
    for scale in &args.scale {
        let mut environment = BenchEnvironment::new(*scale, args.time).await?;
        println!("\n# {} listings, {} votes\n", environment.listing_count, environment.vote_count);
        data::seed_database(&mut environment).await?;
        commands::measure_startup(&mut environment).await?;
        for part in &args.only {
            match part {
                BenchPart::Pings => commands::measure_ping_round(&mut environment).await?,
                BenchPart::Reads => reads::measure_reads(&environment).await?,
                BenchPart::Pages => pages::measure_pages(&environment).await?,
                BenchPart::Votes => votes::measure_throughput(&mut environment).await?,
                BenchPart::Paced => votes::measure_paced_delivery(&mut environment).await?,
                BenchPart::Commands => commands::measure_commands(&environment).await?,
                BenchPart::Busy => votes::measure_latency_under_load(&mut environment).await?,
                BenchPart::Stay => {
                    println!(
                        "\nThe site is at http://{}, and Postgres at {}\n{}",
                        environment.address,
                        environment.postgres.build_url(),
                        environment.owner_cookie_header
                    );
                    tokio::signal::ctrl_c().await?;
                }
                BenchPart::Soak => soak::run_soak_test(&environment, args.soak_time).await?,
            }
        }
        environment.stop_site().await?;
        println!("Peak memory of the site's process: {:.0} MB", environment.peak_mb);
    }
    Ok(())
}
