//! Settings for logs and metrics.

use std::net::SocketAddr;

use tracing::Level;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Logs and metrics")]
pub struct MonitoringSettings {
    /// How log lines are written to standard error
    #[arg(long, env = "VOTESTONE_LOG_FORMAT", default_value = "text", ignore_case = true, value_name = "FORMAT")]
    log_format: LogFormat,

    /// Minimum severity of the lines that are logged
    #[arg(long, env = "VOTESTONE_LOG_LEVEL", default_value = "info", ignore_case = true, value_name = "LEVEL")]
    log_level: LogLevel,

    /// Address and port for Prometheus's /metrics, such as 127.0.0.1:9184. It has no authentication. Without it, there
    /// are no metrics
    #[arg(long, env = "VOTESTONE_METRICS_LISTEN", value_name = "ADDRESS")]
    pub metrics_listen: Option<SocketAddr>,
}

impl MonitoringSettings {
    pub fn is_json_log_format(&self) -> bool {
        matches!(self.log_format, LogFormat::Json)
    }

    pub fn log_level(&self) -> Level {
        match self.log_level {
            LogLevel::Error => Level::ERROR,
            LogLevel::Warn => Level::WARN,
            LogLevel::Info => Level::INFO,
            LogLevel::Debug => Level::DEBUG,
        }
    }
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum LogLevel {
    Error,
    #[value(alias = "warning")]
    Warn,
    Info,
    Debug,
}
