//! A TCP listener that can refuse connections temporarily while keeping its port reserved.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

const BACKLOG: u32 = 1024;

type ConnectionHandler = dyn Fn(TcpStream) -> Pin<Box<dyn Future<Output = io::Result<()>> + Send>> + Send + Sync;

pub(super) struct PausableListener {
    pub(super) address: SocketAddr,
    /// Bound but never listening. It reserves the port while there is no listener.
    _reservation: TcpSocket,
    handler: Arc<ConnectionHandler>,
    /// Empty while paused. Aborting the task closes the listener and all of its connections.
    accept_task: Mutex<JoinSet<()>>,
}

impl PausableListener {
    pub(super) async fn bind_address<F>(
        address: SocketAddr,
        handler: impl Fn(TcpStream) -> F + Send + Sync + 'static,
    ) -> io::Result<Self>
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let reservation = create_socket(address)?;
        reservation.bind(address)?;
        // Set `SO_REUSEPORT` only after the bind, so that the bind fails if the port is in use.
        reservation.set_reuseport(true)?;
        let listener = Self {
            address: reservation.local_addr()?,
            _reservation: reservation,
            handler: Arc::new(move |stream| Box::pin(handler(stream))),
            accept_task: Mutex::default(),
        };
        listener.accept_task.lock().await.spawn(run_accept_loop(listener.create_listener()?, listener.handler.clone()));
        Ok(listener)
    }

    /// Resumes or pauses listening. The change has taken effect when this returns.
    pub(super) async fn set_listening(&self, is_listening: bool) {
        let mut accept_task = self.accept_task.lock().await;
        if !is_listening {
            accept_task.shutdown().await;
        } else if accept_task.is_empty() {
            match self.create_listener() {
                Ok(listener) => drop(accept_task.spawn(run_accept_loop(listener, self.handler.clone()))),
                Err(error) => {
                    tracing::error!(%error, address = %self.address, "fake server failed to resume listening")
                }
            }
        }
    }

    fn create_listener(&self) -> io::Result<TcpListener> {
        let socket = create_socket(self.address)?;
        socket.set_reuseport(true)?;
        socket.bind(self.address)?;
        socket.listen(BACKLOG)
    }
}

fn create_socket(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    Ok(socket)
}

async fn run_accept_loop(listener: TcpListener, handler: Arc<ConnectionHandler>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(handler(stream))),
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}
