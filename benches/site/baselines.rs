//! Baselines that exclude the application: bare axum, Postgres alone and Votifier sockets alone.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::Instant;
use votestone::minecraft::votifier::{self, SendOutcome, VotePayload, VotifierSecret};
use votestone::platform::net::{Dialer, IpFilter};
use votestone::platform::{db, embedded};

use crate::environment::BenchEnvironment;
use crate::load;

/// Returns the requests per second of a separate axum process that only serves `body`.
pub async fn measure_bare_axum(
    environment: &BenchEnvironment,
    connection_count: usize,
    body: &[u8],
) -> anyhow::Result<f64> {
    let body_path = environment.data_directory.path().join("body");
    std::fs::write(&body_path, body)?;
    let mut server = Command::new(std::env::current_exe()?);
    let mut server = server.arg("--bare").arg(body_path).stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
    let address = BufReader::new(server.stdout.take().context("bare axum process has no stdout pipe")?)
        .lines()
        .next_line()
        .await?;
    let deadline = Instant::now() + environment.duration;
    let build_request = |_| (Instant::now() < deadline).then(|| load::build_get_request("/", ""));
    Ok(load::run_closed_loop(
        address.context("bare axum process did not print its address")?.parse()?,
        connection_count,
        build_request,
    )
    .await?
    .rate)
}

pub async fn serve_bare_axum(body_path: &Path) -> anyhow::Result<()> {
    use axum::serve::ListenerExt;
    let body = bytes::Bytes::from(std::fs::read(body_path)?);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?);
    let router = axum::Router::new().route("/", axum::routing::get(move || std::future::ready(body.clone())));
    Ok(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), router).await?)
}

/// Returns the executions per second of `statement`. `values` has an SQL expression for each parameter, in which `:n`
/// is a random integer.
pub async fn run_pgbench(
    environment: &BenchEnvironment,
    client_count: u32,
    statement: &str,
    values: &[String],
) -> anyhow::Result<f64> {
    // Substitute in reverse order, because `$1` is a prefix of `$10`.
    let substitute_parameter =
        |statement: String, (index, value)| statement.replace(&format!("${}", index + 1), &format!("({value})"));
    let statement = values.iter().enumerate().rfold(statement.to_owned(), substitute_parameter);
    let script_path = environment.data_directory.path().join("query.sql");
    std::fs::write(&script_path, format!("\\set n random(0, 1000000000)\n{statement};\n"))?;
    let output = Command::new(embedded::find_binary("pgbench")?)
        .args(["--no-vacuum", "--protocol=prepared", "--client", &client_count.to_string()])
        .args(["--time", &environment.duration.as_secs().max(1).to_string(), "--file"])
        .arg(script_path)
        .arg(environment.postgres.build_url())
        .env("PGOPTIONS", format!("-c {}", db::INDEX_PLANNER_SETTINGS.join(" -c ")))
        .stderr(Stdio::inherit())
        .output()
        .await?;
    ensure!(output.status.success(), "pgbench failed with {}", output.status);
    let report = String::from_utf8(output.stdout)?;
    let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next());
    Ok(rate.context("pgbench output has no `tps` line")?.parse()?)
}

/// Returns the votes per second of the vote insert statement, with `batch_size` votes per execution. Nothing is
/// delivered.
pub async fn measure_vote_inserts(environment: &BenchEnvironment, batch_size: u32) -> anyhow::Result<f64> {
    let build_array_sql = |value: &str| format!("array(select {value} from generate_series(1, {batch_size}) i)");
    let names_sql = build_array_sql("'b' || :n::bigint || '_' || i");
    let values = [
        format!("'{}'::date", environment.now().date_naive()),
        "now()".into(),
        "false".into(),
        "1".into(),
        build_array_sql("('ff' || substr(md5(:n::bigint || '_' || i), 3))::uuid"),
        build_array_sql(&format!("(1 + (:n::bigint + i * 7919) % {})::integer", environment.listing_count)),
        names_sql.clone(),
        names_sql,
        build_array_sql("hashint8extended(:n::bigint, i)"),
        build_array_sql("null::bigint"),
        build_array_sql("null::uuid"),
        build_array_sql("true"),
        build_array_sql("true"),
    ];
    run_pgbench(environment, 1, votestone::votes::INSERT_VOTES_SQL, &values).await?;
    let inserted_count_sql = "with d as (update deliveries set state = 'delivered' where state = 'queued' returning 1) select count(*) from d";
    Ok(environment.query_i64(inserted_count_sql).await? as f64 / environment.duration.as_secs().max(1) as f64)
}

/// Returns the Votifier v2 exchanges per second, each on a new connection. The senders run on a separate thread.
pub async fn measure_votifier_sends(environment: &BenchEnvironment) -> anyhow::Result<f64> {
    let mut targets = Vec::new();
    for receiver in &environment.receivers {
        targets.push((receiver.address().to_string().parse()?, VotifierSecret::parse_input(&receiver.token())?));
    }
    let (duration, deadline) = (environment.duration, Instant::now() + environment.duration);
    let exchanges = async move {
        let dialer = Dialer::new(IpFilter::new(vec!["127.0.0.0/8".parse()?]), &["127.0.0.1:9".parse()?])?;
        let vote = VotePayload { service: "Votestone", username: "Alex", uuid: None, timestamp_ms: 0 };
        let senders = try_join_all(targets.iter().cycle().take(64).map(async |(address, secret)| {
            let mut sent_count = 0;
            while Instant::now() < deadline {
                let report =
                    votifier::send_vote(&dialer, address, secret, &vote, deadline + Duration::from_secs(5)).await;
                ensure!(report.outcome == SendOutcome::Delivered, "vote to {address} was not delivered: {report:?}");
                sent_count += 1;
            }
            Ok(sent_count)
        }));
        anyhow::Ok(senders.await?.iter().sum::<u32>())
    };
    let run_on_new_runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(exchanges);
    Ok(f64::from(tokio::task::spawn_blocking(run_on_new_runtime).await??) / duration.as_secs_f64())
}
