//! Tests of the test harness: fault injection takes effect, and no process or directory leaks.

use std::time::Duration;

use axum::response::Html;
use axum::routing::get;
use nix::sys::signal::Signal;
use redis::AsyncTypedCommands;
use sqlx::{Connection, PgConnection};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::browser::Browser;
use super::fault_proxy::FaultProxy;
use super::postgres::{TestPostgres, create_empty_database};
use super::redis::TestRedis;
use super::sandbox::{Sandbox, rerun_this_test};
use super::wait_until;

/// How long to wait before concluding that no response arrives.
const NO_RESPONSE_TIMEOUT: Duration = Duration::from_millis(200);

async fn create_notes_table(url: &str) -> PgConnection {
    let mut connection = PgConnection::connect(url).await.unwrap();
    let query = sqlx::query("CREATE TABLE notes (note text)");
    query.execute(&mut connection).await.unwrap();
    connection
}

async fn insert_note(connection: &mut PgConnection, note: &str) -> sqlx::Result<()> {
    let query = sqlx::query("INSERT INTO notes VALUES ($1)").bind(note);
    query.execute(connection).await.map(drop)
}

async fn list_notes(url: &str) -> Vec<String> {
    let mut connection = PgConnection::connect(url).await.unwrap();
    let query = sqlx::query_scalar("SELECT note FROM notes");
    query.fetch_all(&mut connection).await.unwrap()
}

#[tokio::test]
async fn postgres_retains_commits_after_crash() {
    let postgres = TestPostgres::start().await;
    let mut connection = create_notes_table(&postgres.get_url()).await;
    insert_note(&mut connection, "before").await.unwrap();
    postgres.crash_server().await;
    insert_note(&mut connection, "during").await.unwrap_err();
    postgres.restart_server().await;
    assert_eq!(list_notes(&postgres.get_url()).await, ["before"]);
}

#[tokio::test]
async fn proxy_drops_one_response_after_commit() {
    let proxy = FaultProxy::start_for_url(&create_empty_database().await).await;
    let mut connection = create_notes_table(&proxy.get_url()).await;
    proxy.drop_next_response("marked");
    insert_note(&mut connection, "plain").await.unwrap();
    insert_note(&mut connection, "marked").await.unwrap_err();
    let mut connection = PgConnection::connect(&proxy.get_url()).await.unwrap();
    insert_note(&mut connection, "marked").await.unwrap();
    assert_eq!(list_notes(&proxy.get_url()).await, ["plain", "marked", "marked"]);
}

#[tokio::test]
async fn proxy_stalls_disconnects_and_recovers() {
    let proxy = FaultProxy::start_for_url(&create_empty_database().await).await;
    let mut connection = create_notes_table(&proxy.get_url()).await;
    proxy.stall_traffic();
    let mut stalled_insert = Box::pin(insert_note(&mut connection, "stalled"));
    timeout(NO_RESPONSE_TIMEOUT, &mut stalled_insert).await.unwrap_err();
    proxy.restore_connection();
    stalled_insert.await.unwrap();

    proxy.disconnect_all();
    PgConnection::connect(&proxy.get_url()).await.unwrap_err();
    insert_note(&mut connection, "disconnected").await.unwrap_err();
    proxy.restore_connection();
    assert_eq!(list_notes(&proxy.get_url()).await, ["stalled"]);
}

#[tokio::test]
async fn redis_can_be_suspended_flushed_killed_and_restarted() {
    let redis = TestRedis::start().await;
    let client = redis::Client::open(redis.get_url()).unwrap();
    let config_without_timeouts =
        redis::AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    let connect = || client.get_multiplexed_async_connection_with_config(&config_without_timeouts);
    let mut connection = connect().await.unwrap();
    connection.set("key", "value").await.unwrap();
    redis.suspend_process();
    timeout(NO_RESPONSE_TIMEOUT, connection.get("key")).await.unwrap_err();
    redis.resume_process();
    assert!(connection.exists("key").await.unwrap());
    redis.flush_all().await;
    assert!(!connection.exists("key").await.unwrap());
    redis.kill_process().await;
    connect().await.unwrap_err();
    redis.restart_server().await;
    connect().await.unwrap();
}

/// Reruns itself in a subprocess, which starts the services and is then killed.
#[tokio::test]
async fn killing_test_process_cleans_up_its_services() {
    const SUBPROCESS_VARIABLE: &str = "VOTESTONE_TEST_SUBPROCESS";
    if std::env::var_os(SUBPROCESS_VARIABLE).is_some() {
        let (database_url, redis) = (create_empty_database().await, TestRedis::start().await);
        let mut connection = PgConnection::connect(&database_url).await.unwrap();
        let query = sqlx::query_scalar("SHOW data_directory");
        let data_directory: String = query.fetch_one(&mut connection).await.unwrap();
        redis.suspend_process();
        println!("started {data_directory} {database_url} {}", redis.get_url());
        return std::future::pending().await;
    }
    let subprocess = Sandbox::new("subprocess", Signal::SIGKILL);
    rerun_this_test(&subprocess, SUBPROCESS_VARIABLE, "1");
    let has_started = async || subprocess.read_output().contains("redis://");
    subprocess.wait_until("the services to start", has_started).await;
    subprocess.stop_program();

    let output = subprocess.read_output();
    let mut words = output.split_once("started ").unwrap().1.split_whitespace();
    let data_directory = std::path::Path::new(words.next().unwrap());
    wait_until("the data directory to be removed", async || !data_directory.exists()).await;
    for url in words {
        let port = url::Url::parse(url).unwrap().port().unwrap();
        let is_port_closed = async || TcpStream::connect(("127.0.0.1", port)).await.is_err();
        wait_until("the server port to close", is_port_closed).await;
    }
}

#[tokio::test]
async fn browser_drives_and_audits_page_under_strict_csp() {
    const PAGE_HTML: &str = "<!doctype html><html lang=en><title>Form</title><script>1</script>\
        <h1>Form</h1><form action=/done><input name=unlabelled><button>Go</button></form>";
    let csp = [("content-security-policy", "default-src 'none'")];
    let app = axum::Router::new()
        .route("/", get(move || async move { (csp, Html(PAGE_HTML)) }))
        .route("/done", get(async |uri: axum::http::Uri| uri.to_string()));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());

    let browser = Browser::start().await;
    browser.set_mobile_viewport().await;
    browser.set_dark_mode(true).await;
    browser.client.goto(&address).await.unwrap();
    let script = "return [innerWidth, matchMedia('(prefers-color-scheme: dark)').matches]";
    let emulation_state = browser.client.execute(script, vec![]).await.unwrap();
    assert_eq!(emulation_state, serde_json::json!([375, true]));
    assert_eq!(browser.get_text("h1").await, "Form");

    let errors = browser.take_console_errors().await.concat();
    assert!(errors.contains("Content Security Policy"), "{errors}");
    let violations = browser.find_accessibility_violations().await;
    assert!(violations.iter().any(|violation| violation.starts_with("label")), "{violations:?}");
    assert_eq!(browser.take_console_errors().await, [""; 0]);

    let screenshot_file = tempfile::NamedTempFile::with_suffix(".png").unwrap();
    browser.save_screenshot(screenshot_file.path()).await;
    assert_eq!(image::image_dimensions(screenshot_file.path()).unwrap().0, 375);

    browser.fill_field("input", "Steve").await;
    browser.click_element("button").await;
    browser.wait_for_text("unlabelled=Steve").await;
}
