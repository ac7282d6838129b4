//! Redis and Postgres outages, and recovery from them.

use std::time::Duration;

use votestone::fakes::FaultMode;

use super::{SINGLE_PASS_FLAGS, list_usernames};
use crate::support::fault_proxy::FaultProxy;
use crate::support::postgres::{TestPostgres, create_database};
use crate::support::redis::TestRedis;
use crate::support::site::TestSite;
use crate::support::wait_until;

async fn wait_for_redis_usage(site: &TestSite, expected_in_use: bool) {
    wait_until("the delivery queue uses the expected backend", async || {
        site.app.site.pipeline.uses_redis() == expected_in_use
    })
    .await;
}

#[tokio::test]
async fn sweep_recovers_queued_ids_after_redis_flush() {
    let redis = TestRedis::start().await;
    let redis_flag = format!("--redis-url={}", redis.get_url());
    let site = TestSite::start_with_flags(&[&redis_flag]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    wait_for_redis_usage(&site, true).await;
    let drainer_guard = site.app.site.pipeline.pause_drainer().await;
    site.cast_votes("alpha", "p", 5).await;

    wait_until("the ids are in Redis", async || redis.count_list_items().await >= 5).await;
    redis.flush_all().await;
    drop(drainer_guard);
    site.wait_for_state_count(5, "delivered").await;
    assert_eq!(receiver.votes().len(), 5);
}

#[tokio::test]
async fn redis_failure_loses_no_votes_and_queue_reconnects() {
    let redis = TestRedis::start().await;
    let site = TestSite::start_with_flags(&[&format!("--redis-url={}", redis.get_url()), "--drain-interval=1h"]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    let set_max_memory = async |bytes: &str| {
        let mut connection =
            redis::Client::open(redis.get_url()).unwrap().get_multiplexed_async_connection().await.unwrap();
        redis::cmd("CONFIG").arg(&["SET", "maxmemory", bytes]).exec_async(&mut connection).await.unwrap();
    };

    for (round, fault) in (1..).zip(["suspended", "killed", "full"]) {
        wait_for_redis_usage(&site, true).await;
        match fault {
            "suspended" => redis.suspend_process(),
            "killed" => redis.kill_process().await,
            _ => set_max_memory("1").await,
        }
        site.cast_votes("alpha", fault, 10).await;
        site.wait_for_state_count(round * 10, "delivered").await;
        assert!(!site.app.site.pipeline.uses_redis());
        site.guest.get("/readyz").await.assert_response(200, "");
        match fault {
            "suspended" => redis.resume_process(),
            "killed" => redis.restart_server().await,
            _ => set_max_memory("0").await,
        }
    }
    wait_for_redis_usage(&site, true).await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Alex").await, "delivered").await;
    assert_eq!(receiver.votes().len(), 31);
}

#[tokio::test]
async fn sweep_recovers_ids_lost_from_stopped_node_memory() {
    let stopped_node = TestSite::start_without_delivery().await;
    let receiver = stopped_node.create_listing_with_receiver("Alpha").await;
    let running_node = TestSite::start_on_database(&stopped_node.database_url, &[]).await;
    stopped_node.cast_votes("alpha", "p", 3).await;
    running_node.wait_for_state_count(3, "delivered").await;
    assert_eq!(receiver.votes().len(), 3);
}

#[tokio::test]
async fn database_outage_serves_cached_list_and_rejects_votes() {
    let postgres = TestPostgres::start().await;
    let site = TestSite::start_on_database(&postgres.get_url(), &[]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Sam").await, "delivered").await;

    postgres.crash_server().await;
    wait_until("the catalog is stale", async || !site.app.site.catalog.is_fresh()).await;
    let response = site.guest.try_cast_vote("alpha", "Alex").await;
    assert_eq!(response.assert_response(503, "was not recorded").get_header("retry-after"), "2");
    site.guest
        .post("/servers/alpha/vote", &[("username", "Alex")])
        .await
        .assert_response(503, "was not recorded")
        .assert_response(503, "value=\"Alex\"");
    site.guest.get("/").await.assert_response(200, "Alpha");
    site.guest.get("/servers/alpha").await.assert_response(200, "Alpha");
    site.guest.get("/healthz").await.assert_response(200, "");
    site.guest.get("/readyz").await.assert_response(503, "");

    postgres.restart_server().await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Alex").await, "delivered").await;
    site.guest.get("/readyz").await.assert_response(200, "");
    assert_eq!((site.get_tally("alpha").await[0], list_usernames(&receiver)), (2, vec!["Sam".into(), "Alex".into()]));
}

#[tokio::test]
async fn vote_times_out_when_database_is_unresponsive() {
    let proxy = FaultProxy::start_for_url(&create_database().await).await;
    let site = TestSite::start_on_database(&proxy.get_url(), &[]).await;
    site.create_listing("Alpha").await;
    site.guest.cast_vote("alpha", "Sam").await;

    proxy.stall_traffic();
    // The readiness check fails by timeout, so afterwards every connection is idle long enough to be pinged before use.
    site.guest.get("/readyz").await.assert_response(503, "");
    site.guest.try_cast_vote("alpha", "Alex").await.assert_response(503, "was not recorded");
    proxy.restore_connection();
    site.guest.cast_vote("alpha", "Alex").await;
}

#[tokio::test]
async fn lost_commit_response_is_resolved_by_vote_id() {
    let proxy = FaultProxy::start_for_url(&create_database().await).await;
    let site = TestSite::start_on_database(&proxy.get_url(), &["--drain-interval=1h"]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;

    proxy.drop_next_response("LostResponse");
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "LostResponse").await, "delivered").await;
    assert_eq!((site.get_tally("alpha").await[0], list_usernames(&receiver)), (1, vec!["LostResponse".into()]));
    assert_eq!(
        site.query_count("select last_value from votes_seq_seq").await,
        2,
        "expected the insert statement to run twice"
    );
}

#[tokio::test]
async fn outcome_survives_database_outage_longer_than_lease() {
    let database_url = create_database().await;
    let (proxy, other_proxy) =
        (FaultProxy::start_for_url(&database_url).await, FaultProxy::start_for_url(&database_url).await);
    let counting_node = TestSite::start_without_delivery_on(&database_url).await;
    let receiver = counting_node.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::DelayedGreeting(Duration::from_millis(700))).await;
    let vote_id = counting_node.guest.cast_vote("alpha", "Alex").await;

    let _sending_node =
        TestSite::start_on_database(&proxy.get_url(), &[SINGLE_PASS_FLAGS[0], "--send-timeout=2s"]).await;
    wait_until("the delivery is in flight", async || !receiver.connection_times().is_empty()).await;
    proxy.disconnect_all();
    let other_node = TestSite::start_on_database(&other_proxy.get_url(), &[]).await;
    other_proxy.disconnect_all();
    let expired_lease_count_sql = "select count(*) from deliveries where in_flight and due_at < now()";
    wait_until("the lease has expired", async || counting_node.query_count(expired_lease_count_sql).await == 1).await;

    other_proxy.restore_connection();
    other_node.wait_for_drain_cycles(2).await;
    proxy.restore_connection();
    assert_eq!(counting_node.guest.wait_for_delivery_state(&vote_id, "delivered").await["attempts"], 1);
    assert_eq!(list_usernames(&receiver), ["Alex"]);
}
