//! Tests of the embedded Postgres.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getpgid, getpgrp};
use sqlx::{Connection, PgConnection};
use tempfile::TempDir;
use votestone::platform::embedded::{self, EmbeddedPostgres};

use crate::support::sandbox::{Sandbox, rerun_this_test};
use crate::support::wait_until;

/// Creates a temporary directory with mode 0700. When the tests run as root, the `postgres` user cannot traverse it.
fn create_private_directory() -> TempDir {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o700));
    builder.tempdir().unwrap()
}

fn get_cluster_directory(data_directory: &Path) -> PathBuf {
    data_directory.join("postgres/data")
}

fn read_server_pid(data_directory: &Path) -> Option<Pid> {
    let pid_file = fs::read_to_string(get_cluster_directory(data_directory).join("postmaster.pid")).ok()?;
    Some(Pid::from_raw(pid_file.lines().next()?.parse().ok()?))
}

async fn try_query_text(database: &EmbeddedPostgres, sql: &'static str) -> sqlx::Result<Option<String>> {
    let mut connection = PgConnection::connect_with(&database.build_connect_options()).await?;
    let query = sqlx::query_scalar(sql).fetch_optional(&mut connection);
    query.await
}

async fn query_text(database: &EmbeddedPostgres, sql: &'static str) -> String {
    try_query_text(database, sql).await.unwrap().unwrap_or_default()
}

const WRITE_SQL: &str = "CREATE TABLE notes AS SELECT 'kept' AS note";
const READ_SQL: &str = "SELECT note FROM notes";

#[tokio::test]
async fn embedded_postgres_is_durable_private_and_unicode_aware() {
    let directory = create_private_directory();
    let database = embedded::start_postgres(directory.path()).await.unwrap();
    assert_eq!(query_text(&database, "SHOW fsync").await, "on");
    assert_eq!(query_text(&database, "SHOW listen_addresses").await, "");
    assert_eq!(query_text(&database, "SELECT lower('ÉЖ')").await, "éж");
    for path in [directory.path(), &get_cluster_directory(directory.path())] {
        assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o700);
    }
    assert_ne!(getpgid(read_server_pid(directory.path())).unwrap(), getpgrp());

    query_text(&database, WRITE_SQL).await;
    database.stop_server().await;
    assert_eq!(read_server_pid(directory.path()), None);
    let database = embedded::start_postgres(directory.path()).await.unwrap();
    assert_eq!(query_text(&database, READ_SQL).await, "kept");
}

#[tokio::test]
async fn concurrent_handles_share_server_and_last_stops_it() {
    let directory = create_private_directory();
    let start_database = async || embedded::start_postgres(directory.path()).await.unwrap();
    let (first_handle, second_handle) = tokio::join!(start_database(), start_database());
    query_text(&first_handle, WRITE_SQL).await;
    first_handle.stop_server().await;
    assert_eq!(query_text(&second_handle, READ_SQL).await, "kept");
    drop(second_handle);
    assert_eq!(read_server_pid(directory.path()), None);
}

#[tokio::test]
async fn long_and_special_directory_names_work_with_pg_dump() {
    for name in ["it's é + 100%".to_owned(), "long, \"very\" ".repeat(12)] {
        let directory = create_private_directory();
        let database = embedded::start_postgres(&directory.path().join(name)).await.unwrap();
        query_text(&database, WRITE_SQL).await;
        PgConnection::connect(&database.build_url()).await.unwrap();
        let pg_dump = embedded::find_binary("pg_dump").unwrap();
        let dump = Command::new(pg_dump).arg(database.build_url()).output().unwrap();
        let text = String::from_utf8_lossy(&dump.stdout);
        assert!(text.contains("kept"), "{dump:?}");
    }
}

#[tokio::test]
async fn partially_created_cluster_is_recreated() {
    let directory = create_private_directory();
    let partial_cluster = directory.path().join("postgres/new");
    fs::create_dir_all(partial_cluster.join("base")).unwrap();
    fs::write(partial_cluster.join("PG_VERSION"), "15\n").unwrap();
    let database = embedded::start_postgres(directory.path()).await.unwrap();
    assert_eq!(query_text(&database, "SELECT 'up'").await, "up");
}

#[tokio::test]
async fn killed_server_restarts_with_its_data() {
    let directory = create_private_directory();
    let database = embedded::start_postgres(directory.path()).await.unwrap();
    query_text(&database, WRITE_SQL).await;
    let original_pid = read_server_pid(directory.path());
    kill(original_pid.unwrap(), Signal::SIGKILL).unwrap();
    let is_restarted =
        async || read_server_pid(directory.path()) != original_pid && try_query_text(&database, READ_SQL).await.is_ok();
    tokio::select! {
        () = database.supervise_server() => panic!("the supervisor returned"),
        () = wait_until("the server has restarted", is_restarted) => {}
    }
    assert_eq!(query_text(&database, READ_SQL).await, "kept");
    database.stop_server().await;
    assert_eq!(read_server_pid(directory.path()), None);
}

#[tokio::test]
async fn reused_pid_in_stale_file_does_not_block_startup() {
    let (directory, other_directory) = (create_private_directory(), create_private_directory());
    let other_database = embedded::start_postgres(other_directory.path()).await.unwrap();
    embedded::start_postgres(directory.path()).await.unwrap().stop_server().await;
    let get_pid_file_path = |directory: &TempDir| get_cluster_directory(directory.path()).join("postmaster.pid");
    fs::copy(get_pid_file_path(&other_directory), get_pid_file_path(&directory)).unwrap();
    embedded::start_postgres(directory.path()).await.unwrap().stop_server().await;
    assert_eq!(query_text(&other_database, "SELECT 'up'").await, "up");
}

/// Reruns itself in a subprocess, which starts the server and is then killed.
#[tokio::test]
async fn orphaned_server_is_adopted_and_stopped_by_last_handle() {
    const DIRECTORY_VARIABLE: &str = "VOTESTONE_TEST_ORPHAN_DIRECTORY";
    if let Some(directory) = std::env::var_os(DIRECTORY_VARIABLE) {
        let database = embedded::start_postgres(directory.as_ref()).await.unwrap();
        println!("serving");
        return database.supervise_server().await;
    }
    let directory = create_private_directory();
    let sandbox = Sandbox::new("orphan", Signal::SIGKILL);
    rerun_this_test(&sandbox, DIRECTORY_VARIABLE, directory.path());
    let is_serving = async || sandbox.read_output().contains("serving");
    sandbox.wait_until("the subprocess has started the server", is_serving).await;
    let orphan_pid = read_server_pid(directory.path()).unwrap();
    sandbox.stop_program();

    let database = embedded::start_postgres(directory.path()).await.unwrap();
    assert_eq!(read_server_pid(directory.path()), Some(orphan_pid));
    database.stop_server().await;
    assert_eq!(read_server_pid(directory.path()), None);
}

#[tokio::test]
async fn startup_failure_reports_cause() {
    let directory = create_private_directory();
    embedded::start_postgres(directory.path()).await.unwrap().stop_server().await;
    let get_startup_error = async || format!("{:#}", embedded::start_postgres(directory.path()).await.unwrap_err());

    fs::write(get_cluster_directory(directory.path()).join("postgresql.conf"), "wat = 1").unwrap();
    let error = get_startup_error().await;
    assert!(error.contains("\"wat\""), "{error}");

    fs::write(get_cluster_directory(directory.path()).join("PG_VERSION"), "99\n").unwrap();
    let error = get_startup_error().await;
    assert!(error.contains("needs Postgres 99"), "{error}");
    assert!(error.contains(" install postgresql"), "{error}");
}
