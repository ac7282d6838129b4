//! Settings for vote delivery.

use std::time::Duration;

use super::{build_bool_parser, parse_duration};

const MAX_SERVICE_NAME_LENGTH: usize = 64;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Delivery")]
pub struct DeliverySettings {
    /// Votifier's serviceName. Reward plugins key on it, so changing it leaves votes unpaid
    #[arg(long, env = "VOTESTONE_SERVICE_NAME", default_value = "Votestone", value_parser = parse_service_name, value_name = "NAME")]
    pub service_name: String,

    /// One cycle: how often failed deliveries are retried and due deliveries missing from the queue are requeued
    #[arg(long, env = "VOTESTONE_DRAIN_INTERVAL", default_value = "15s", value_parser = parse_duration, value_name = "TIME")]
    pub drain_interval: Duration,

    /// Maximum number of deliveries in one pass
    #[arg(long, env = "VOTESTONE_DRAIN_BATCH", default_value_t = 30, value_parser = clap::value_parser!(u16).range(1..), value_name = "COUNT")]
    pub drain_batch: u16,

    /// Start a pass as soon as there is work. If false, there is exactly one pass a cycle
    #[arg(long, env = "VOTESTONE_DRAIN_EAGER", default_value = "true", action = clap::ArgAction::Set, value_parser = build_bool_parser(), value_name = "BOOL")]
    pub drain_eager: bool,

    /// Timeout for one whole exchange with an endpoint. A lease lasts four times as long
    #[arg(long, env = "VOTESTONE_SEND_TIMEOUT", default_value = "15s", value_parser = parse_duration, value_name = "TIME")]
    pub send_timeout: Duration,
}

impl DeliverySettings {
    pub fn get_lease_duration(&self) -> Duration {
        self.send_timeout * 4
    }
}

/// Accepts a service name that is safe in a Votifier v1 payload and as a reward plugin's configuration key.
pub fn parse_service_name(input: &str) -> Result<String, String> {
    let name = input.trim();
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b" .-_".contains(&byte);
    if (1..=MAX_SERVICE_NAME_LENGTH).contains(&name.len()) && name.bytes().all(is_safe) {
        Ok(name.to_owned())
    } else {
        Err(format!("use 1 to {MAX_SERVICE_NAME_LENGTH} ASCII letters, digits, spaces, dots, hyphens or underscores"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn service_name_must_be_safe_ascii() {
        assert_eq!(parse_service_name(" My-List.org ").unwrap(), "My-List.org");
        for name in ["", "Liste-Ü", "a[b]", "a\"b", "a\\b", "a\nb", &"x".repeat(65)] {
            assert!(parse_service_name(name).is_err(), "{name}");
        }
    }
}
