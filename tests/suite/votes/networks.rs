//! The network quota, rate limits, trusted proxies and retention of network hashes.

use chrono::TimeDelta;
use futures_util::future::join_all;
use votestone::votes::retention;

use super::count_with_status;
use crate::support::site::TestSite;

#[tokio::test]
async fn network_quota_holds_under_race_between_nodes() {
    let first_node = TestSite::start().await;
    first_node.create_listing("Alpha").await;
    first_node.create_listing("Beta").await;
    let second_node = TestSite::start_on_database(&first_node.database_url, &[]).await;

    let voters: Vec<_> = (0..40)
        .map(|index| {
            (
                [&first_node, &second_node][index % 2].guest.with_ip(&format!("2001:db8:ffff:1::{index}")),
                format!("p{index}"),
            )
        })
        .collect();
    let responses = join_all(voters.iter().map(|(voter, name)| voter.try_cast_vote("alpha", name))).await;
    assert_eq!((count_with_status(&responses, 201), count_with_status(&responses, 429)), (3, 37));
    assert_eq!(first_node.get_tally("alpha").await[0], 3);

    let same_network_client = &voters[0].0;
    assert!(
        !same_network_client
            .try_cast_vote("alpha", "Late")
            .await
            .assert_response(429, "Your network")
            .get_header("retry-after")
            .is_empty()
    );
    same_network_client.try_cast_vote("beta", "Late").await.assert_response(201, "");
    first_node.app.platform.clock.set_time(first_node.app.platform.clock.now() + TimeDelta::days(1));
    same_network_client.try_cast_vote("alpha", "Late").await.assert_response(201, "");
}

#[tokio::test]
async fn rejected_vote_does_not_consume_network_quota() {
    let site = TestSite::start().await;
    site.create_listing("Alpha").await;
    let names = ["a", "A", "a", "b", "b", "c"];
    assert_eq!(count_with_status(&join_all(names.map(|name| site.guest.try_cast_vote("alpha", name))).await, 201), 3);
}

#[tokio::test]
async fn site_wide_daily_rule_holds_under_race() {
    let first_node = TestSite::start_with_flags(&["--daily-rule=site"]).await;
    for index in 0..8 {
        first_node.create_listing(&format!("s{index}")).await;
    }
    let second_node = TestSite::start_on_database(&first_node.database_url, &["--daily-rule=site"]).await;
    let voters: Vec<_> = (0..16)
        .map(|index| ([&first_node, &second_node][index % 2].guest.with_new_ip(), format!("s{}", index / 2)))
        .collect();
    let responses = join_all(voters.iter().map(|(voter, slug)| voter.try_cast_vote(slug, "Alex"))).await;
    assert_eq!((count_with_status(&responses, 201), count_with_status(&responses, 409)), (1, 15));
}

#[tokio::test]
async fn untrusted_proxy_header_is_ignored_and_reported() {
    let site = TestSite::start_with_flags(&["--trusted-proxies="]).await;
    site.create_listing("Alpha").await;
    for (name, expected_status) in [("a", 201), ("b", 201), ("c", 201), ("d", 429)] {
        site.guest.with_new_ip().try_cast_vote("alpha", name).await.assert_response(expected_status, "");
    }
    assert_eq!(site.app.get_untrusted_proxy(), Some([127, 0, 0, 1].into()));
}

#[tokio::test]
async fn rate_limit_applies_per_network() {
    let site = TestSite::start_with_flags(&["--votes-per-network=1"]).await;
    site.create_listing("Alpha").await;
    let responses = join_all((0..200).map(|_| site.guest.try_cast_vote("alpha", "!"))).await;
    assert!(count_with_status(&responses, 422) >= 100);
    let limited_response = responses.iter().find(|response| response.status == 429).unwrap();
    assert!(!limited_response.assert_response(429, "Too many votes").get_header("retry-after").is_empty());
    site.guest.cast_vote("alpha", "Alex").await;
}

#[tokio::test]
async fn retention_erases_network_hashes_and_attempts_but_not_votes() {
    let site = TestSite::start().await;
    let _receiver = site.create_listing_with_receiver("Alpha").await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("alpha", "Alex").await, "delivered").await;
    site.guest.post("/servers/alpha/vote", &[("username", "Sam"), ("anonymous", "true")]).await.assert_redirect();
    let count_retained_rows = async || {
        let build_count_sql = |column| format!("select count({column}) from votes");
        let attempt_count = site.query_count("select count(*) from attempts").await;
        (
            site.query_count(&build_count_sql("*")).await,
            site.query_count(&build_count_sql("network")).await,
            site.query_count(&build_count_sql("player")).await,
            attempt_count,
        )
    };

    retention::prune_expired_data(&site.app.platform.db, site.app.platform.clock.today() + TimeDelta::days(35))
        .await
        .unwrap();
    assert_eq!(count_retained_rows().await, (2, 2, 2, 1));
    site.execute_sql("update attempts set started_at = started_at - interval '63 days'").await;
    retention::prune_expired_data(&site.app.platform.db, site.app.platform.clock.today() + TimeDelta::days(36))
        .await
        .unwrap();
    assert_eq!(count_retained_rows().await, (2, 0, 1, 0));
}
