//! `votestone ping`: prints a game server's status.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use crate::minecraft::address::Address;
use crate::minecraft::motd::Motd;
use crate::minecraft::ping::{self, PingResponse};
use crate::platform::net::{Dialer, IpFilter};

#[derive(clap::Args)]
pub struct PingArgs {
    /// The address that players join, such as play.example.org
    address: String,

    /// Use the Bedrock Edition protocol instead of the Java Edition one
    #[arg(long)]
    bedrock: bool,

    /// Print one JSON object, even if the server is offline
    #[arg(long)]
    json: bool,
}

/// Exits with status 0 if the server is online.
pub async fn run_ping(args: PingArgs) -> anyhow::Result<ExitCode> {
    let address: Address = args.address.parse()?;
    let dialer = Dialer::new(IpFilter::allow_all(), &[])?;
    let result = if args.bedrock {
        ping::ping_bedrock(&dialer, &address).await
    } else {
        ping::ping_java(&dialer, &address).await
    };

    let mut output = io::stdout();
    if args.json {
        writeln!(output, "{}", format_status_json(result.as_ref().unwrap_or(&PingResponse::default())))?;
    } else if let Ok(status) = &result {
        print_status(&mut output, &address, status)?;
    }
    match result {
        Ok(status) if status.online => return Ok(ExitCode::SUCCESS),
        Ok(_) => {}
        Err(error) => writeln!(io::stderr(), "{address} is offline. {error}")?,
    }
    Ok(ExitCode::FAILURE)
}

/// Returns the output of `--json`. An unknown value is `null`.
pub fn format_status_json(status: &PingResponse) -> serde_json::Value {
    json!({
        "online": status.online,
        "players_online": status.players_online,
        "players_max": status.players_max,
        "version_name": status.version_name,
        "motd_plain": status.motd.to_plain_text(),
        "has_icon": status.icon.is_some(),
    })
}

/// A parsed status contains no control characters, so server-supplied text cannot inject terminal escape sequences.
fn print_status(output: &mut impl Write, address: &Address, status: &PingResponse) -> io::Result<()> {
    let state = if status.online { "online" } else { "offline: its hosting provider responded instead" };
    let format_count = |player_count: Option<u32>| player_count.map_or("?".to_owned(), |value| value.to_string());
    writeln!(output, "{address} is {state}")?;
    writeln!(output, "  Players  {} of {}", format_count(status.players_online), format_count(status.players_max))?;
    writeln!(output, "  Version  {}", status.version_name.as_deref().unwrap_or("?"))?;
    writeln!(output, "  Icon     {}", if status.icon.is_some() { "yes" } else { "no" })?;
    let lines: Vec<_> = [&status.motd].into_iter().chain(&status.sub_motd).map(Motd::to_plain_text).collect();
    writeln!(output, "  MOTD     {}", lines.join("\n").replace('\n', "\n           "))
}
