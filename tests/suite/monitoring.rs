//! Tests of logs and metrics.

use serde_json::Value;
use votestone::fakes::{FakeReceiver, FaultMode, PluginKind};

use crate::support::held_reward::{create_site_with_held_reward, wait_for_reward};
use crate::support::installation::TestInstallation;
use crate::support::metrics::MetricsClient;
use crate::support::postgres::{TestPostgres, create_empty_database};
use crate::support::reserve_port;
use crate::support::site::{SECRET_KEY, TestSite};
use crate::support::sql::execute_sql;

#[tokio::test(flavor = "multi_thread")]
async fn logs_include_request_ids_and_omit_secrets_and_addresses() {
    for format in ["text", "JSON"] {
        let (url, receiver) =
            (create_empty_database().await, FakeReceiver::start_server(PluginKind::NuVotifier).await.unwrap());
        let mut installation = TestInstallation::from_database_url(&url);
        installation.set_env("VOTESTONE_LOG_FORMAT", format).set_env("VOTESTONE_LOG_LEVEL", "debug");
        installation.set_env("REDIS_URL", &format!("redis://:redis-password@127.0.0.1:{}", reserve_port()));
        installation.import_listing(&receiver).await;
        installation.start_node().await;

        let voter = installation.guest.with_ip("203.0.113.77");
        receiver.set_fault_mode(FaultMode::CloseOnAccept).await;
        let vote_id = voter.try_cast_vote("castle", "Alex").await.parse_json()["id"].as_str().unwrap().to_owned();
        voter.wait_for_delivery_state(&vote_id, "held").await;
        wait_for_reward(&receiver, "Alex").await;
        execute_sql(&url, "alter table deliveries rename to broken").await;
        let error_response = voter.get(&format!("/api/v1/votes/{vote_id}?key=query-secret")).await;
        execute_sql(&url, "alter table broken rename to deliveries").await;
        assert_eq!(error_response.status, 500);
        installation.stop_node();

        let (log, password) =
            (installation.sandbox.read_output(), url::Url::parse(&url).unwrap().password().unwrap().to_owned());
        assert!(log.contains(error_response.get_header("x-request-id")) && log.contains("serving"), "{log}");
        for sensitive_value in
            [SECRET_KEY, &receiver.token(), &password, "redis-password", "query-secret", "203.0.113", "\x1b"]
        {
            assert!(!log.contains(sensitive_value), "{sensitive_value} is in {log}");
        }
        let is_json = |line| serde_json::from_str::<Value>(line).is_ok_and(|line| line["level"].is_string());
        assert!(log.lines().all(|line| is_json(line) == (format == "JSON")), "{log}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn error_log_level_omits_routine_messages() {
    let mut installation = TestInstallation::from_database_url(&create_empty_database().await);
    installation.set_env("VOTESTONE_LOG_LEVEL", "error").start_node().await;
    installation.stop_node();
    assert_eq!(installation.sandbox.read_output(), "");
}

#[tokio::test]
async fn documented_and_alerting_metrics_are_exported_at_startup() {
    let postgres = TestPostgres::start().await;
    let mut installation = TestInstallation::from_database_url(&postgres.get_url());
    let metrics = MetricsClient::from_installation(&mut installation);
    installation.start_node().await;
    assert_eq!(installation.guest.get("/metrics").await.status, 404);

    let samples = metrics.scrape_metrics().await;
    let exported_names: Vec<_> = samples.keys().filter_map(|sample| sample.split('{').next()).collect();
    let (alerts, manual) = (include_str!("../../deploy/alerts.yml"), include_str!("../../docs/operating.md"));
    for word in [alerts, manual].concat().split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        assert!(
            word.strip_prefix("votestone_").is_none_or(|name| exported_names.contains(&name)),
            "{word} is not exported"
        );
    }
    for name in exported_names {
        assert!(manual.contains(&format!("`votestone_{name}")), "{name} is not in the manual");
    }
    assert_eq!([samples["votes_total"], samples[r#"attempts_total{state="delivered"}"#]], [0.0; 2]);
    assert_eq!(samples["last_midnight_timestamp_seconds"] % 86_400.0, 0.0);

    postgres.crash_server().await;
    metrics.wait_for_metric("postgres_up", 0.0).await;
    postgres.restart_server().await;
    metrics.wait_for_metric("site_measured", 1.0).await;
}

#[tokio::test]
async fn held_reward_is_waiting_but_not_overdue() {
    let (url, receiver) = create_site_with_held_reward().await;
    execute_sql(
        &url,
        "update deliveries set queued_at = queued_at - interval '1 hour', due_at = due_at - interval '1 hour'",
    )
    .await;
    let mut installation = TestInstallation::from_database_url(&url);
    let metrics = MetricsClient::from_installation(&mut installation);
    installation.start_node().await;
    let samples = metrics.scrape_metrics().await;
    assert!(samples["oldest_waiting_seconds"] >= 3600.0);
    assert_eq!(
        [r#"deliveries{state="held"}"#, "endpoints_down", "overdue_seconds"].map(|name| samples[name]),
        [1.0, 1.0, 0.0]
    );

    wait_for_reward(&receiver, "Alex").await;
    installation.guest.cast_vote("castle", "Steve").await;
    metrics.wait_for_metric(r#"attempts_total{state="delivered"}"#, 2.0).await;
    metrics.wait_for_metric("votes_total", 1.0).await;
    metrics.wait_for_metric("oldest_waiting_seconds", 0.0).await;
}

#[tokio::test]
async fn unsent_due_reward_is_overdue() {
    let site = TestSite::start().await;
    site.app.site.pipeline.shut_down().await;
    let _receiver = site.create_listing_with_receiver("Castle").await;
    site.guest.cast_vote("castle", "Alex").await;
    site.execute_sql("update deliveries set due_at = now() - interval '1 hour'").await;
    let mut transaction = site.app.platform.db.begin().await.unwrap();
    sqlx::query("select from deliveries for update").execute(&mut *transaction).await.unwrap();

    let mut installation = TestInstallation::from_database_url(&site.database_url);
    let metrics = MetricsClient::from_installation(&mut installation);
    installation.start_node().await;
    assert!(metrics.scrape_metrics().await["overdue_seconds"] >= 3600.0);
    transaction.rollback().await.unwrap();
    metrics.wait_for_metric("overdue_seconds", 0.0).await;
}
