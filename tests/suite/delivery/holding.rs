//! Deliveries to endpoints that are down, reject credentials or do not respond.

use chrono::TimeDelta;
use votestone::delivery::{DeliveryState, endpoints, resend};
use votestone::fakes::{FaultMode, PluginKind};
use votestone::ids::{EndpointId, ListingId};

use super::{SINGLE_PASS_FLAGS, list_usernames};
use crate::support::site::{TestSite, build_votifier_config};
use crate::support::wait_until;

#[tokio::test]
async fn down_endpoint_holds_deliveries_and_drains_oldest_first_on_recovery() {
    let site = TestSite::start().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::CloseOnAccept).await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "First").await, "held").await;
    site.record_delivery_versions().await;

    let later_vote_ids = site.cast_votes("alpha", "p", 40).await;
    site.wait_for_drain_cycles(6).await;
    let last_delivery = site.guest.wait_for_delivery_state(&later_vote_ids[39], "held").await;
    assert_eq!((last_delivery["attempts"].as_i64(), last_delivery["place"].as_i64()), (Some(0), Some(41)));
    assert_eq!(site.query_count("select count(*) from deliveries where attempt > 0").await, 1);

    receiver.set_fault_mode(FaultMode::Healthy).await;
    site.wait_for_state_count(41, "delivered").await;
    assert_eq!((list_usernames(&receiver).len(), list_usernames(&receiver)[0].as_str()), (41, "First"));
    let out_of_order_sql =
        "with claims as (select queued_at, min(started_at) as started_at from delivery_versions join deliveries using (vote_id) group by 1)
                  select count(*) from claims a, claims b where a.queued_at < b.queued_at and a.started_at > b.started_at";
    assert_eq!(site.query_count(out_of_order_sql).await, 0);
    assert_eq!(site.query_count("select count(down_since) from endpoints").await, 0);
}

#[tokio::test]
async fn invalid_token_holds_delivery_and_new_credentials_trigger_probe() {
    let site = TestSite::start_with_flags(&["--drain-interval=1h"]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_token("regenerated");
    let vote_id = site.guest.cast_vote("alpha", "Alex").await;
    let delivery = site.guest.wait_for_delivery_state(&vote_id, "held").await;
    assert!(
        delivery["attempts"] == 1 && delivery["cause"].as_str().unwrap().contains("token"),
        "expected 1 attempt and a cause that mentions the token, got {delivery}"
    );
    site.guest.cast_vote("alpha", "Sam").await;

    let mut db = site.app.platform.db.acquire().await.unwrap();
    endpoints::update_endpoint(
        &mut db,
        &site.app.platform.keys,
        EndpointId(1),
        &build_votifier_config(&receiver, "regenerated"),
    )
    .await
    .unwrap();
    site.app.site.pipeline.request_sweep();
    site.wait_for_state_count(2, "delivered").await;
    assert_eq!(list_usernames(&receiver), ["Alex", "Sam"]);
}

#[tokio::test]
async fn bare_close_allows_two_attempts_until_another_delivery_succeeds() {
    let site = TestSite::start_with_flags(&["--drain-interval=50ms"]).await;
    let receiver = site.add_receiver(site.create_listing("Alpha").await, PluginKind::VotifierPlus).await;
    let token = receiver.token();
    receiver.set_token("regenerated");
    site.guest.cast_vote("alpha", "Alex").await;
    wait_until("the receiver has accepted 2 connections", async || receiver.connection_times().len() == 2).await;
    // More cycles than the maximum probe backoff, which is 20.
    site.wait_for_drain_cycles(24).await;
    site.wait_for_outcomes().await;
    assert_eq!((receiver.connection_times().len(), site.count_in_state("held").await), (2, 1));

    receiver.set_token(&token);
    site.guest.cast_vote("alpha", "Sam").await;
    site.wait_for_state_count(2, "delivered").await;
    assert_eq!(list_usernames(&receiver), ["Sam", "Alex"]);
}

#[tokio::test]
async fn held_deliveries_for_one_player_are_an_hour_apart() {
    let site = TestSite::start().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::Down).await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Sam").await, "held").await;
    let mut vote_ids = Vec::new();
    for name in ["Alex", "alex", "ALEX"] {
        vote_ids.push(site.guest.cast_vote("alpha", name).await);
        site.app.platform.clock.set_time(site.app.platform.clock.now() + TimeDelta::days(1));
    }

    receiver.set_fault_mode(FaultMode::Healthy).await;
    for (index, vote_id) in vote_ids.iter().enumerate() {
        site.guest.wait_for_delivery_state(vote_id, "delivered").await;
        site.wait_for_drain_cycles(6).await;
        site.wait_for_outcomes().await;
        assert_eq!(list_usernames(&receiver), ["Sam", "Alex", "alex", "ALEX"][..index + 2]);
        let due_early_sql =
            "select count(*) from deliveries where state = 'held' and due_at < now() + interval '1 hour'";
        assert_eq!(site.query_count(due_early_sql).await, 0);
        if let Some(next_vote_id) = vote_ids.get(index + 1) {
            site.guest.get(&format!("/votes/{next_vote_id}")).await.assert_response(200, "an hour apart");
        }
        site.execute_sql(
            "update deliveries set due_at = due_at - interval '61 min', queued_at = queued_at - interval '61 min'",
        )
        .await;
    }
}

#[tokio::test]
async fn unconfirmed_delivery_is_not_resent_automatically() {
    let site = TestSite::start_with_flags(&["--send-timeout=2s"]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::NoResponse).await;
    let vote_id = site.guest.cast_vote("alpha", "Alex").await;
    site.guest.wait_for_delivery_state(&vote_id, "unconfirmed").await;
    receiver.set_fault_mode(FaultMode::Healthy).await;
    site.wait_for_drain_cycles(6).await;
    site.wait_for_outcomes().await;
    assert_eq!(list_usernames(&receiver), ["Alex"]);

    resend::reopen_deliveries(&site.app.platform.db, &[vote_id.parse().unwrap()], None, &[DeliveryState::Unconfirmed])
        .await
        .unwrap();
    site.guest.wait_for_delivery_state(&vote_id, "delivered").await;
    assert_eq!(list_usernames(&receiver), ["Alex", "Alex"]);
}

#[tokio::test]
async fn held_delivery_expires_after_seven_days_and_can_be_resent() {
    let site = TestSite::start().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::Down).await;
    let vote_ids = site.cast_votes("alpha", "p", 2).await;
    site.wait_for_state_count(2, "held").await;
    for (vote_id, age) in vote_ids.iter().zip(["7 days 1 minute", "6 days 23 hours"]) {
        let assignments = format!("queued_at = now() - interval '8 days', held_at = now() - interval '{age}'");
        site.execute_sql(&format!("update deliveries set {assignments} where vote_id = '{vote_id}'")).await;
    }
    site.guest.wait_for_delivery_state(&vote_ids[0], "expired").await;

    receiver.set_fault_mode(FaultMode::Healthy).await;
    site.guest.wait_for_delivery_state(&vote_ids[1], "delivered").await;
    assert_eq!(list_usernames(&receiver), ["p1"]);
    resend::reopen_deliveries(&site.app.platform.db, &[vote_ids[0].parse().unwrap()], None, &[DeliveryState::Expired])
        .await
        .unwrap();
    site.guest.wait_for_delivery_state(&vote_ids[0], "delivered").await;
}

#[tokio::test]
async fn held_delivery_of_removed_endpoint_goes_to_next_endpoint() {
    let site = TestSite::start().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::Down).await;
    let vote_id = site.guest.cast_vote("alpha", "Alex").await;
    site.guest.wait_for_delivery_state(&vote_id, "held").await;
    endpoints::remove_endpoints(&site.app.platform.db, ListingId(1), None).await.unwrap();
    site.execute_sql(
        "update deliveries set queued_at = now() - interval '8 days', held_at = now() - interval '8 days'",
    )
    .await;
    site.wait_for_drain_cycles(3).await;
    assert_eq!(site.count_in_state("held").await, 1);

    let new_receiver = site.add_receiver(ListingId(1), PluginKind::NuVotifier).await;
    site.guest.wait_for_delivery_state(&vote_id, "delivered").await;
    assert_eq!(list_usernames(&new_receiver), ["Alex"]);
}

#[tokio::test]
async fn delivery_cancelled_in_flight_is_not_retried() {
    let site = TestSite::start_with_flags(&["--send-timeout=2s"]).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_fault_mode(FaultMode::NoGreeting).await;
    let vote_id = site.guest.cast_vote("alpha", "Alex").await;
    wait_until("the delivery is in flight", async || !receiver.connection_times().is_empty()).await;
    resend::cancel_deliveries(&site.app.platform.db, &[vote_id.parse().unwrap()]).await.unwrap();

    wait_until("no delivery is in flight", async || {
        site.query_count("select count(*) from deliveries where in_flight").await == 0
    })
    .await;
    assert_eq!(site.count_in_state("cancelled").await, 1);
}

#[tokio::test]
async fn stuck_or_orphaned_delivery_does_not_block_same_player() {
    for assignments in [
        "bare_close_count = 2 where queued_at = (select min(queued_at) from deliveries)",
        "in_flight = true, attempt = 1",
    ] {
        let site = TestSite::start_without_delivery().await;
        let receiver = site.create_listing_with_receiver("Alpha").await;
        site.execute_sql("update endpoints set down_since = now(), probe_at = now()").await;
        site.guest.cast_vote("alpha", "Alex").await;
        site.app.platform.clock.set_time(site.app.platform.clock.now() + TimeDelta::days(1));
        site.guest.cast_vote("alpha", "Alex").await;
        site.execute_sql(&format!("update deliveries set {assignments}")).await;

        // A new node reclaims no lease in its first 2 s, so its first probe finds no orphan to claim. The next probe is
        // due one lease duration later, which is four times `--send-timeout`.
        let _node = TestSite::start_on_database(&site.database_url, &["--send-timeout=2s"]).await;
        wait_until(assignments, async || !receiver.votes().is_empty()).await;
    }
}

#[tokio::test]
async fn rejected_credentials_release_waiting_deliveries_without_connecting() {
    let site = TestSite::start_without_delivery().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    receiver.set_token("regenerated");
    site.cast_votes("alpha", "p", 30).await;

    let _node = TestSite::start_on_database(&site.database_url, &SINGLE_PASS_FLAGS).await;
    let completed_count_sql = "select count(*) from deliveries where attempt = 1 and not in_flight";
    wait_until("all 30 leases are released", async || site.query_count(completed_count_sql).await == 30).await;
    assert_eq!(receiver.connection_times().len(), 8);
}
