//! Logging to standard error, as text or JSON.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::{self, IsTerminal};

use tracing::Level;
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::config::MonitoringSettings;

pub fn init_logging(settings: &MonitoringSettings) {
    // Dependencies log at `WARN` and above only, because their debug output contains URLs, addresses and payloads.
    let level = settings.log_level();
    let filter = Targets::new().with_default(level.min(Level::WARN)).with_target("votestone", level);
    let use_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    // Internal errors would be reported with `eprintln!`, which panics if standard error is closed.
    let layer = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let layer = if settings.is_json_log_format() {
        layer.json().flatten_event(true).with_span_list(false).boxed()
    } else {
        layer.with_ansi(use_colour).boxed()
    };
    tracing_subscriber::registry().with(layer).with(filter).init();

    std::panic::set_hook(Box::new(|panic| {
        let backtrace = Some(Backtrace::capture()).filter(|backtrace| backtrace.status() == BacktraceStatus::Captured);
        tracing::error!(
            cause = panic.payload_as_str(),
            at = panic.location().map(ToString::to_string),
            backtrace = backtrace.map(|backtrace| backtrace.to_string()),
            "panicked"
        );
    }));
}
