//! The path and connection options of the server's Unix socket.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::Path;

use anyhow::{Context, ensure};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::form_urlencoded::byte_serialize;

/// Used only in the socket's file name. No TCP port is opened.
pub const PORT: u16 = 5432;
pub const ROLE: &str = "votestone";
/// Created by `initdb`, so it exists in every cluster.
const DATABASE: &str = "postgres";

#[derive(Debug)]
pub struct PostgresSocket {
    directory: String,
    /// Keeps the `/proc/PID/fd/N` path of the directory valid.
    _handle: File,
}

impl PostgresSocket {
    /// A socket path is limited to about 100 bytes, and libpq splits it at commas. If `cluster_directory` is too long,
    /// contains a comma or is not UTF-8, it is addressed as `/proc/PID/fd/N`.
    pub fn from_cluster_directory(cluster_directory: &Path) -> anyhow::Result<Self> {
        let handle =
            File::open(cluster_directory).with_context(|| format!("cannot open {}", cluster_directory.display()))?;
        let is_within_length_limit =
            SocketAddr::from_pathname(cluster_directory.join(format_socket_file_name())).is_ok();
        let directory = match cluster_directory.to_str() {
            Some(path) if is_within_length_limit && !path.contains(',') => path.to_owned(),
            _ => {
                ensure!(
                    cfg!(target_os = "linux"),
                    "{} cannot hold a socket; set VOTESTONE_DATA_DIR to a shorter path with no comma",
                    cluster_directory.display()
                );
                format!("/proc/{}/fd/{}", std::process::id(), handle.as_raw_fd())
            }
        };
        Ok(Self { directory, _handle: handle })
    }

    pub fn format_lock_file_name() -> String {
        format!("{}.lock", format_socket_file_name())
    }

    pub fn is_listening(&self) -> bool {
        UnixStream::connect(Path::new(&self.directory).join(format_socket_file_name())).is_ok()
    }

    pub fn build_connect_options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.directory)
            .port(PORT)
            .username(ROLE)
            .database(DATABASE)
            .ssl_mode(PgSslMode::Disable)
    }

    pub fn build_url(&self) -> String {
        // libpq does not decode `+` as a space.
        let host = String::from_iter(byte_serialize(self.directory.as_bytes())).replace('+', "%20");
        format!("postgres://{ROLE}@{host}:{PORT}/{DATABASE}?sslmode=disable")
    }
}

fn format_socket_file_name() -> String {
    format!(".s.PGSQL.{PORT}")
}
