//! The temporary benchmark environment: the release binary, its embedded Postgres, Redis and fake game servers.

use std::net::{SocketAddr, TcpListener};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use chrono::{DateTime, Datelike, TimeDelta, Utc};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sqlx::PgPool;
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};
use votestone::fakes::{FakeGameServer, FakeReceiver, FaultMode, PingProtocol, PluginKind};
use votestone::platform::embedded::{self, EmbeddedPostgres};

use crate::load::{self, HttpConnection};

const BINARY_PATH: &str = env!("CARGO_BIN_EXE_votestone");
/// Connections are spread over this many ports, so that sockets in TIME_WAIT do not exhaust the ephemeral ports.
const RECEIVER_COUNT: usize = 16;

pub struct BenchEnvironment {
    pub listing_count: u64,
    pub vote_count: u64,
    /// How long each rate is measured.
    pub duration: Duration,
    /// The offset of the site's clock from the system clock.
    pub clock_shift: TimeDelta,
    pub address: SocketAddr,
    pub db: PgPool,
    pub receivers: Vec<FakeReceiver>,
    pub game_server: FakeGameServer,
    pub unresponsive_server: FakeReceiver,
    /// The `cookie` header line of the account that owns every listing.
    pub owner_cookie_header: String,
    pub peak_mb: f64,
    site_process: Option<Child>,
    redis: (Child, u16),
    pub postgres: EmbeddedPostgres,
    pub data_directory: TempDir,
}

pub fn find_free_address() -> anyhow::Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

/// Polls `condition` until it is true, and returns the elapsed time. Fails after ten minutes.
pub async fn wait_until(mut condition: impl AsyncFnMut() -> anyhow::Result<bool>) -> anyhow::Result<Duration> {
    let started_at = Instant::now();
    while !condition().await? {
        ensure!(started_at.elapsed() < Duration::from_secs(600), "condition was not met within 600 s");
        sleep((started_at.elapsed() / 50).clamp(Duration::from_millis(5), Duration::from_secs(1))).await;
    }
    Ok(started_at.elapsed())
}

impl BenchEnvironment {
    pub async fn new(scale: f64, duration: Duration) -> anyhow::Result<Self> {
        let data_directory = tempfile::Builder::new().prefix("votestone-bench").tempdir()?;
        let postgres = embedded::start_postgres(data_directory.path()).await?;
        let redis_address = find_free_address()?;
        let redis = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--save", "", "--port", &redis_address.port().to_string()])
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        wait_until(async || Ok(TcpStream::connect(redis_address).await.is_ok())).await?;

        let mut receivers = Vec::new();
        for _ in 0..RECEIVER_COUNT {
            receivers.push(FakeReceiver::start_server(PluginKind::NuVotifier).await?);
        }
        let unresponsive_server = FakeReceiver::start_server(PluginKind::NuVotifier).await?;
        unresponsive_server.set_fault_mode(FaultMode::NoGreeting).await;
        // Shift the clock to noon on the 28th, so that the month has nearly all of its votes and no rollover occurs
        // during the run.
        let noon = Utc::now()
            .date_naive()
            .with_day(28)
            .and_then(|day| day.and_hms_opt(12, 0, 0))
            .context("failed to compute noon on the 28th of this month")?;
        Ok(Self {
            clock_shift: noon.and_utc() - Utc::now(),
            listing_count: (5000.0 * scale) as u64,
            vote_count: (1e6 * scale) as u64,
            duration,
            address: find_free_address()?,
            db: PgPool::connect_with(postgres.build_connect_options()).await?,
            receivers,
            game_server: FakeGameServer::start_server(PingProtocol::Java).await?,
            unresponsive_server,
            owner_cookie_header: String::new(),
            peak_mb: 0.0,
            site_process: None,
            redis: (redis, redis_address.port()),
            postgres,
            data_directory,
        })
    }

    pub fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.clock_shift
    }

    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY_PATH);
        command.args(arguments).env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
            .env("VOTESTONE_DATA_DIR", self.data_directory.path())
            .current_dir(self.data_directory.path())
            .kill_on_drop(true);
        command.env("REDIS_URL", format!("redis://127.0.0.1:{}", self.redis.1)).envs([
            ("VOTESTONE_LISTEN", self.address.to_string().as_str()),
            ("VOTESTONE_ALLOW_TARGETS", "127.0.0.0/8"),
            ("VOTESTONE_TRUSTED_PROXIES", "127.0.0.1"),
            ("VOTESTONE_NAME_SERVERS", "127.0.0.1:9"),
            ("VOTESTONE_CLOCK_SHIFT", &self.clock_shift.num_seconds().to_string()),
            ("VOTESTONE_CAPTCHA", "off"),
            // Rate limits are still checked, but are raised so that one client can generate the whole load.
            ("VOTESTONE_RATE_FACTOR", "10000"),
            ("VOTESTONE_LOG_LEVEL", "warn"),
        ]);
        command
    }

    /// Starts or restarts the site with `flags`, and returns the time until `/readyz` succeeds.
    pub async fn restart_site(&mut self, flags: &[&str]) -> anyhow::Result<Duration> {
        self.stop_site().await?;
        self.site_process = Some(self.build_command(&["serve"]).args(flags).spawn()?);
        wait_until(async || Ok(self.fetch_body("/readyz").await.is_ok())).await
    }

    pub async fn stop_site(&mut self) -> anyhow::Result<()> {
        if let Ok(pid) = self.get_pid() {
            self.peak_mb = self.peak_mb.max(read_memory_mb(pid, "VmHWM").unwrap_or_default());
            kill(Pid::from_raw(pid.cast_signed()), Signal::SIGTERM)?;
            self.site_process.take().context("the site is not running")?.wait().await?;
        }
        Ok(())
    }

    pub fn get_pid(&self) -> anyhow::Result<u32> {
        self.site_process.as_ref().and_then(Child::id).context("the site is not running")
    }

    pub fn format_memory_usage(&self) -> anyhow::Result<String> {
        let pid = self.get_pid()?;
        let [rss_mb, file_mb] = ["VmRSS", "RssFile"].map(|field| read_memory_mb(pid, field).unwrap_or_default());
        Ok(format!("{rss_mb:.0} MB, of which {file_mb:.0} MB is file-backed"))
    }

    pub async fn fetch_body(&self, path: &str) -> anyhow::Result<Vec<u8>> {
        Ok(HttpConnection::connect_to(self.address)
            .await?
            .send_request(&load::build_get_request(path, &self.owner_cookie_header))
            .await?
            .to_vec())
    }

    pub async fn execute_sql(&self, statements: &str) -> anyhow::Result<()> {
        sqlx::raw_sql(sqlx::AssertSqlSafe(statements)).execute(&self.db).await?;
        Ok(())
    }

    pub async fn query_i64(&self, query: &str) -> anyhow::Result<i64> {
        Ok(sqlx::query_scalar(sqlx::AssertSqlSafe(query)).fetch_one(&self.db).await?)
    }

    pub async fn wait_for_empty_queue(&self) -> anyhow::Result<Duration> {
        let queued_count_sql = "select count(*) from (select from deliveries where state = 'queued' limit 1) q";
        wait_until(async || Ok(self.query_i64(queued_count_sql).await? == 0)).await
    }
}

/// Returns `field` of `/proc/PID/status` in MB: `VmRSS` for the current value, `VmHWM` for the peak. Linux only.
pub fn read_memory_mb(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes = status.lines().find(|line| line.starts_with(field))?.split_whitespace().nth(1)?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}

/// Returns the user and system CPU time of process `pid`. Linux only.
pub fn read_cpu_seconds(pid: u32) -> Option<f64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let ticks: Option<f64> =
        stat.rsplit(") ").next()?.split(' ').skip(11).take(2).map(|field| field.parse::<f64>().ok()).sum();
    Some(ticks? / 100.0)
}
