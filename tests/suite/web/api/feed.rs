//! Tests of the cursor-paginated feed of a listing's votes.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use reqwest::Method;

use super::{set_api_key, start_site_with_key};
use crate::support::site::{Client, TestResponse, TestSite};
use crate::support::votes::insert_votes;

async fn get_feed(client: &Client, key: &str, query: &str) -> TestResponse {
    TestResponse::send_request(
        client.build_request(Method::GET, &format!("/api/v1/servers/sky/votes?{query}")).bearer_auth(key),
    )
    .await
}

#[tokio::test]
async fn feed_misses_no_vote_during_writes_on_two_nodes() {
    let first_node = start_site_with_key(&["--rate-factor=100"]).await;
    let second_node = TestSite::start_on_database(&first_node.database_url, &["--rate-factor=100"]).await;
    let (nodes, is_voting_done) = ([&first_node, &second_node], AtomicBool::new(false));
    let cast_votes = async |voter_index: usize| {
        let mut ids = Vec::new();
        for vote_index in 0..25 {
            ids.push(nodes[voter_index % 2].guest.cast_vote("sky", &format!("p{voter_index}_{vote_index}")).await);
        }
        ids
    };
    let voting_future = async {
        let ids = join_all((0..16).map(cast_votes)).await.concat();
        is_voting_done.store(true, Ordering::Relaxed);
        ids
    };
    let reading_future = async {
        let (mut ids, mut cursor) = (Vec::new(), 0);
        for node in nodes.iter().cycle() {
            let was_voting_done = is_voting_done.load(Ordering::Relaxed);
            let page =
                get_feed(&node.guest, "KEY", &format!("after={cursor}")).await.assert_response(200, "").parse_json();
            ids.extend(page["votes"].as_array().unwrap().iter().map(|vote| vote["id"].as_str().unwrap().to_owned()));
            cursor = page["next"].as_i64().unwrap();
            if was_voting_done && page["more"] == false {
                break;
            }
        }
        ids
    };
    let (mut cast_ids, mut feed_ids) = tokio::join!(voting_future, reading_future);
    cast_ids.sort();
    feed_ids.sort();
    assert_eq!((feed_ids.len(), feed_ids), (400, cast_ids));
}

#[tokio::test]
async fn feed_sets_more_flag_and_empty_page_keeps_cursor() {
    let site = start_site_with_key(&[]).await;
    insert_votes(&site, 4).await;
    let first_page = get_feed(&site.guest, "KEY", "limit=2").await.parse_json();
    let second_page = get_feed(&site.guest, "KEY", &format!("limit=2&after={}", first_page["next"])).await.parse_json();
    let third_page = get_feed(&site.guest, "KEY", &format!("after={}", second_page["next"])).await.parse_json();
    assert_eq!([&first_page["more"], &second_page["more"]], [true, false]);
    assert_eq!([&first_page["votes"][1]["username"], &second_page["votes"][0]["username"]], ["p2", "p3"]);
    assert_eq!((&third_page["votes"], &third_page["next"]), (&serde_json::json!([]), &second_page["next"]));
    get_feed(&site.guest, "KEY", "limit=1001").await.assert_response(400, "from 1 to 1000");
}

#[tokio::test]
async fn feed_requires_own_api_key_and_public_listing() {
    let site = start_site_with_key(&[]).await;
    set_api_key(&site, site.create_listing("Other").await, "OTHER").await;
    for response in [site.guest.get("/api/v1/servers/sky/votes").await, get_feed(&site.guest, "OTHER", "").await] {
        assert_eq!(response.assert_response(401, "API key").get_header("www-authenticate"), "Bearer");
    }
    site.execute_sql("update listings set hidden_at = now()").await;
    site.refresh_catalog().await;
    get_feed(&site.guest, "KEY", "").await.assert_response(404, "");
}
