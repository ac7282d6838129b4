//! Delivery scheduling: passes, drain cycles, priority and the per-endpoint concurrency limit.

use std::time::Duration;

use votestone::fakes::{FaultMode, PluginKind};

use super::{SINGLE_PASS_FLAGS, list_usernames};
use crate::support::site::TestSite;

#[tokio::test]
async fn non_eager_pass_claims_thirty_oldest_deliveries() {
    let site = TestSite::start_without_delivery().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    site.cast_votes("alpha", "p", 70).await;

    let node = TestSite::start_on_database(&site.database_url, &SINGLE_PASS_FLAGS).await;
    site.wait_for_state_count(30, "delivered").await;
    node.wait_for_outcomes().await;
    let _drainer_guard = node.app.site.pipeline.pause_drainer().await;
    assert_eq!(node.app.site.pipeline.count_passes(), 1);
    let mut vote_indexes: Vec<usize> =
        list_usernames(&receiver).iter().map(|name| name[1..].parse().unwrap()).collect();
    vote_indexes.sort_unstable();
    assert_eq!(vote_indexes, Vec::from_iter(0..30));
}

#[tokio::test]
async fn non_eager_passes_never_overlap_or_exceed_drain_rate() {
    let site = TestSite::start_without_delivery().await;
    let _receivers =
        [site.create_listing_with_receiver("Alpha").await, site.create_listing_with_receiver("Beta").await];
    site.cast_votes("alpha", "p", 65).await;
    site.cast_votes("beta", "p", 65).await;
    site.record_delivery_versions().await;
    // The trigger delays each of the first 30 updates by 30 ms, so the first pass lasts longer than three cycles.
    site.execute_sql(
        "create function delay_update() returns trigger language plpgsql as $$ begin
            perform pg_sleep(0.03) where (select count(*) from delivery_versions) < 30; return new;
         end $$;
         create trigger delay_update after update on deliveries for each row execute function delay_update()",
    )
    .await;

    let started_at = chrono::Utc::now();
    let _node =
        TestSite::start_on_database(&site.database_url, &["--drain-eager=false", "--drain-interval=300ms"]).await;
    site.wait_for_state_count(130, "delivered").await;

    let claims_cte = "with claims as (select started_at, max(recorded_at) as ended_at, count(*) as size from delivery_versions where in_flight group by started_at)";
    assert_eq!(site.query_count(&format!("{claims_cte} select max(size) from claims")).await, 30);
    let overlap_count_sql =
        "select count(*) from claims a, claims b where a.started_at < b.started_at and b.started_at < a.ended_at";
    assert_eq!(site.query_count(&format!("{claims_cte} {overlap_count_sql}")).await, 0);
    let early_count_sql = format!(
        "select count(*) from claims c where (select sum(size) from claims where started_at <= c.started_at)
             > 30 * (1 + floor(extract(epoch from c.started_at - '{started_at}') / 0.3))"
    );
    assert_eq!(site.query_count(&format!("{claims_cte} {early_count_sql}")).await, 0);
}

#[tokio::test]
async fn eager_passes_drain_immediately_within_per_endpoint_concurrency_limit() {
    let site = TestSite::start_with_flags(&["--drain-interval=1h"]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::DelayedGreeting(Duration::from_millis(100))).await;
    let drainer_guard = site.app.site.pipeline.pause_drainer().await;
    site.cast_votes("alpha", "p", 100).await;
    drop(drainer_guard);

    site.wait_for_state_count(100, "delivered").await;
    assert_eq!((receiver.votes().len(), receiver.peak_connection_count()), (100, 8));
}

#[tokio::test]
async fn failing_endpoint_gets_four_retries_one_cycle_apart() {
    let site = TestSite::start_with_flags(&["--drain-interval=500ms"]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::CloseOnAccept).await;
    site.record_delivery_versions().await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Alex").await, "held").await;

    let states_sql = "select state::text from delivery_versions where not in_flight and attempt <= 5 order by attempt";
    let states: Vec<String> = sqlx::query_scalar(states_sql).fetch_all(&site.app.platform.db).await.unwrap();
    assert_eq!(states, ["retrying", "retrying", "retrying", "retrying", "held"]);
    let intervals_sql =
        "select started_at - lag(started_at) over (order by attempt) as gap from attempts where attempt <= 5";
    assert_eq!(site.query_count(&format!("select count(*) from ({intervals_sql}) g where gap > '440ms'")).await, 4);
    assert!(receiver.connection_times().len() >= 5);
}

#[tokio::test]
async fn claim_priority_is_queued_then_retrying_then_held() {
    let site = TestSite::start_without_delivery().await;
    let receivers = [
        site.create_listing_with_receiver("Held").await,
        site.create_listing_with_receiver("Retrying").await,
        site.create_listing_with_receiver("Queued").await,
    ];
    site.cast_votes("held", "p", 20).await;
    site.execute_sql("update deliveries set state = 'held', held_at = now()").await;
    site.cast_votes("retrying", "p", 20).await;
    site.execute_sql("update deliveries set state = 'retrying' where state = 'queued'").await;
    site.cast_votes("queued", "p", 20).await;

    let _node = TestSite::start_on_database(&site.database_url, &SINGLE_PASS_FLAGS).await;
    site.wait_for_state_count(30, "delivered").await;
    assert_eq!(receivers.each_ref().map(|receiver| receiver.votes().len()), [0, 10, 20]);
}

#[tokio::test]
async fn per_endpoint_concurrency_limit_isolates_unresponsive_endpoint() {
    let site = TestSite::start_with_flags(&["--send-timeout=5m"]).await;
    let (unresponsive_receiver, _healthy_receiver) =
        (site.create_listing_with_receiver("Unresponsive").await, site.create_listing_with_receiver("Healthy").await);
    unresponsive_receiver.set_fault_mode(FaultMode::NoGreeting).await;
    site.cast_votes("unresponsive", "p", 80).await;

    site.guest.wait_for_delivery_state(&site.guest.cast_vote("healthy", "Alex").await, "delivered").await;
    site.wait_for_drain_cycles(6).await;
    assert_eq!((unresponsive_receiver.connection_times().len(), site.app.site.pipeline.count_in_flight()), (8, 32));
}

#[tokio::test]
async fn each_endpoint_receives_vote_in_its_protocol() {
    let site = TestSite::start().await;
    let listing_id = site.create_listing("Alpha").await;
    let mut receivers = Vec::new();
    for plugin_kind in
        [PluginKind::NuVotifier, PluginKind::VotifierPlus, PluginKind::VotifierPlusV1, PluginKind::Classic]
    {
        receivers.push(site.add_receiver(listing_id, plugin_kind).await);
    }
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Alex").await, "sent").await;
    assert_eq!((site.count_in_state("delivered").await, site.count_in_state("sent").await), (3, 1));
    assert!(receivers.iter().all(|receiver| list_usernames(receiver) == ["Alex"]));
}

#[tokio::test]
async fn ip_filter_blocks_delivery_to_private_address() {
    let site = TestSite::start_with_flags(&["--allow-targets="]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    let delivery = site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Alex").await, "held").await;
    assert!(delivery["cause"].as_str().unwrap().contains("not on the public internet"));
    assert_eq!(receiver.connection_times().len(), 0);
    let plaintext_count_sql =
        format!("select count(*) from endpoints where position('{}' in sealed_secret) > 0", receiver.token());
    assert_eq!(site.query_count(&plaintext_count_sql).await, 0);
}
