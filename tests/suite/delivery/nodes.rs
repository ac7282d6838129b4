//! Several nodes that share one Postgres database: delivery, the catalog snapshot and job leases.

use std::collections::HashSet;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use votestone::platform::lease;

use super::list_usernames;
use crate::support::postgres::create_empty_database;
use crate::support::redis::TestRedis;
use crate::support::site::TestSite;
use crate::support::site::process::ServerProcess;
use crate::support::wait_until;

#[tokio::test(flavor = "multi_thread")]
async fn eight_nodes_count_and_deliver_each_vote_exactly_once() {
    let (database_url, redis) = (create_empty_database().await, TestRedis::start().await);
    let redis_flag = format!("--redis-url={}", redis.get_url());
    let flags = [vec!["--drain-interval=1s", &redis_flag], vec!["--drain-interval=1s"]];
    let nodes = join_all((0..8).map(|index| ServerProcess::start(&database_url, &flags[index % 2]))).await;
    let site = TestSite::start_without_delivery_on(&database_url).await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    let wait_for_total = async |expected_total: i64| {
        for node in &nodes {
            let has_expected_total =
                async || node.guest.get("/api/v1/servers/alpha").await.parse_json()["votes"]["total"] == expected_total;
            wait_until("the node reports the expected vote total", has_expected_total).await;
        }
    };
    wait_for_total(0).await;

    let nodes = &nodes;
    let cast_vote = async |index: usize| {
        while nodes[index % 8].guest.cast_vote_with_key("alpha", &format!("p{index}")).await.is_none() {}
    };
    stream::iter(0..2000).for_each_concurrent(48, cast_vote).await;

    site.wait_for_state_count(2000, "delivered").await;
    assert_eq!((receiver.votes().len(), HashSet::<String>::from_iter(list_usernames(&receiver)).len()), (2000, 2000));
    wait_for_total(2000).await;
    assert_eq!(site.query_count("select count(*) from rollovers").await, 1);
}

#[tokio::test]
async fn catalog_snapshot_includes_out_of_order_commit() {
    let site = TestSite::start().await;
    site.create_listing("Alpha").await;
    site.create_listing("Beta").await;
    let mut transaction = site.app.platform.db.begin().await.unwrap();
    sqlx::query("update listings set name = 'Renamed' where slug = 'alpha'").execute(&mut *transaction).await.unwrap();
    site.guest.cast_vote("beta", "Alex").await;
    assert_eq!(site.get_tally("beta").await[0], 1);

    transaction.commit().await.unwrap();
    site.refresh_catalog().await;
    assert_eq!(site.app.site.catalog.get_snapshot().get_by_slug("alpha").unwrap().listing.details.name, "Renamed");
}

#[tokio::test]
async fn job_lease_is_exclusive_until_it_expires() {
    let site = TestSite::start().await;
    let db = &site.app.platform.db;
    let nested_result =
        lease::run_with_lease(db, "job", lease::run_with_lease(db, "job", async { Ok(()) })).await.unwrap();
    assert_eq!(nested_result, Some(None));

    site.execute_sql("insert into leases values ('job', gen_random_uuid(), now() - interval '1 second')").await;
    assert_eq!(lease::run_with_lease(db, "job", async { Ok(7) }).await.unwrap(), Some(7));
}
