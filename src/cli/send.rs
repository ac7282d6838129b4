//! `votestone send`: sends one Votifier vote and explains each step.

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use tokio::time::Instant;
use uuid::Uuid;

use crate::config::parse_service_name;
use crate::minecraft::address::Address;
use crate::minecraft::names::PlayerName;
use crate::minecraft::votifier::{self, SendOutcome, VotePayload, config};
use crate::platform::net::{Dialer, IpFilter};

#[derive(clap::Args)]
pub struct SendArgs {
    /// Where Votifier listens, such as play.example.org:8192 (8192 if no port is given)
    address: String,

    /// The player to reward, exactly as the server knows them, with any Bedrock prefix
    #[arg(long, value_name = "NAME")]
    username: String,

    /// The token, the contents of rsa/public.key, or the plugin's whole config.yml
    #[arg(
        long,
        env = "VOTESTONE_VOTIFIER_SECRET",
        hide_env_values = true,
        value_name = "TOKEN_OR_KEY",
        allow_hyphen_values = true
    )]
    secret: String,

    /// The player's UUID, which only v2 carries
    #[arg(long)]
    uuid: Option<Uuid>,

    /// The name that reward plugins know this site by
    #[arg(
        long,
        env = "VOTESTONE_SERVICE_NAME",
        value_name = "NAME",
        default_value = "Votestone",
        value_parser = parse_service_name
    )]
    service_name: String,

    /// Timeout for the whole exchange
    #[arg(
        long,
        env = "VOTESTONE_SEND_TIMEOUT",
        value_name = "DURATION",
        default_value = "15s",
        value_parser = humantime::parse_duration
    )]
    send_timeout: Duration,
}

/// Exits with status 0 if the vote was delivered or sent.
pub async fn run_send(args: SendArgs) -> anyhow::Result<ExitCode> {
    let mut address: Address = args.address.parse()?;
    let player = PlayerName::parse_verbatim(&args.username)
        .context("--username takes up to 16 letters, digits, underscores and spaces, counting any Bedrock prefix.")?;
    let plugin_config = config::parse_config(&args.secret, &args.service_name)?;
    address.port = address.port.or(plugin_config.port).or(Some(votifier::DEFAULT_PORT));
    let dialer = Dialer::new(IpFilter::allow_all(), &[])?;
    let deadline = Instant::now().checked_add(args.send_timeout).context("--send-timeout is too long.")?;
    let payload = VotePayload {
        service: &args.service_name,
        username: player.as_str(),
        uuid: args.uuid,
        timestamp_ms: chrono::Utc::now().timestamp_millis(),
    };

    let mut output = std::io::stdout();
    writeln!(output, "Sending a vote for {player} from {} to {address}", args.service_name)?;
    let report = votifier::send_vote(&dialer, &address, &plugin_config.secret, &payload, deadline).await;
    for step in report.list_steps() {
        let label = if step.passed { "ok" } else { "FAILED" };
        writeln!(output, "  {label:<6}  {:<12}  {}", step.name, step.detail)?;
    }
    if let Some(advice) = report.get_advice() {
        writeln!(output, "\n{advice}")?;
    }
    Ok(match report.outcome {
        SendOutcome::Delivered | SendOutcome::Sent => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    })
}
