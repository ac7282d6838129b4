//! `votestone serve`: runs the site and its workers.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket};

use super::database::with_platform;
use super::signals;
use crate::config::Settings;
use crate::monitoring;
use crate::platform::{Platform, fd_limit};
use crate::web::Node;

pub async fn run_serve(settings: Settings) -> anyhow::Result<ExitCode> {
    serve_site(settings, async |_| Ok(())).await
}

/// Serves until SIGTERM or SIGINT. `prepare` runs first, and its return value is dropped only at shutdown.
pub async fn serve_site<T>(
    mut settings: Settings,
    prepare: impl AsyncFnOnce(&Arc<Platform>) -> anyhow::Result<T>,
) -> anyhow::Result<ExitCode> {
    monitoring::init_logging(&settings.monitoring);
    fd_limit::raise_fd_limit();
    fd_limit::reserve_fd_table();
    let shutdown_signal = signals::wait_for_shutdown_signal()?;
    let listener = bind_listener(&settings).with_context(|| {
        format!("could not listen on {}; choose another address with VOTESTONE_LISTEN", settings.listen)
    })?;
    settings.listen = listener.local_addr()?;

    with_platform(settings, async |platform| {
        let _prepare_guard = prepare(&platform).await?;
        let url = platform.settings.build_url("/");
        let node = Node::start(platform).await?;
        tracing::info!(url, "serving");
        node.serve_until(listener, shutdown_signal).await?;
        Ok(ExitCode::SUCCESS)
    })
    .await
}

fn bind_listener(settings: &Settings) -> std::io::Result<TcpListener> {
    let socket = if settings.listen.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(settings.listen)?;
    socket.listen(4096)
}
