//! Tests of the polling API, with the requests that existing plugins and bots send.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use uuid::Uuid;
use votestone::listings::ListingForm;

use super::{set_api_key, set_clock, start_site_with_key};
use crate::support::fault_proxy::FaultProxy;
use crate::support::postgres::create_database;
use crate::support::site::{Client, TestResponse, TestSite};
use crate::support::votes::insert_votes;

const CHECK_QUERY: &str = "object=votes&element=claim&key=KEY&username=";
const CLAIM_QUERY: &str = "action=post&object=votes&element=claim&key=KEY&username=";

async fn call_polling_api(client: &Client, query: &str, name: &str) -> String {
    client.get(&format!("/api/?{query}{name}")).await.assert_response(200, "").text.clone()
}

async fn get_server_element(client: &Client, element_query: &str) -> serde_json::Value {
    client.get(&format!("/api/?object=servers&key=KEY&format=json&element={element_query}")).await.parse_json()
}

#[tokio::test]
async fn check_returns_single_digit_and_repeated_claim_returns_0() {
    let site = start_site_with_key(&[]).await;
    assert_eq!(
        [
            call_polling_api(&site.guest, CHECK_QUERY, "Alex").await,
            call_polling_api(&site.guest, CLAIM_QUERY, "Alex").await
        ],
        ["0", "0"]
    );
    site.guest.cast_vote("sky", "Alex").await;
    assert_eq!(call_polling_api(&site.guest, CHECK_QUERY, "aLEX").await, "1");
    assert_eq!(
        [
            call_polling_api(&site.guest, CLAIM_QUERY, "ALEX").await,
            call_polling_api(&site.guest, CLAIM_QUERY, "Alex").await
        ],
        ["1", "0"]
    );
    assert_eq!(site.guest.get(&format!("/api?{CHECK_QUERY}Alex")).await.text, "2");
    for name in ["", "%00", "%ff", "'%20or%201=1"] {
        assert_eq!(call_polling_api(&site.guest, CLAIM_QUERY, name).await, "0");
    }
}

#[tokio::test]
async fn claim_accepts_get_post_and_form_but_not_head() {
    let site = start_site_with_key(&[]).await;
    for name in ["Get", "Query", "Form"] {
        site.guest.cast_vote("sky", name).await;
    }
    TestResponse::send_request(site.guest.build_request(Method::HEAD, &format!("/api/?{CLAIM_QUERY}Get")))
        .await
        .assert_response(200, "");
    assert_eq!(call_polling_api(&site.guest, CLAIM_QUERY, "Get").await, "1");
    assert_eq!(
        TestResponse::send_request(site.guest.build_request(Method::POST, &format!("/api/?{CLAIM_QUERY}Query")))
            .await
            .text,
        "1"
    );
    let form = [("action", "post"), ("object", "votes"), ("element", "claim"), ("key", "KEY"), ("username", "Form")];
    assert_eq!(site.guest.post("/api/", &form).await.text, "1");
    assert_eq!(site.query_count("select count(claimed_at) from votes").await, 3);
}

#[tokio::test]
async fn concurrent_claims_on_two_nodes_succeed_once() {
    let first_node = start_site_with_key(&[]).await;
    let second_node = TestSite::start_on_database(&first_node.database_url, &[]).await;
    for (round, (path, success_body)) in
        [("api", "1"), ("api-vrc", r#"{"voted":true,"claimed":true}"#)].repeat(3).iter().enumerate()
    {
        first_node.guest.cast_vote("sky", &format!("p{round}")).await;
        let path = format!("/{path}/?{CLAIM_QUERY}p{round}");
        let responses =
            join_all([&first_node, &second_node].repeat(10).into_iter().map(|node| node.guest.get(&path))).await;
        assert_eq!(
            responses.iter().filter(|response| response.assert_response(200, "").text == *success_body).count(),
            1
        );
    }
}

#[tokio::test]
async fn bedrock_players_match_by_server_side_name() {
    let site = TestSite::start().await;
    let bedrock_form =
        ListingForm { name: "Native".into(), bedrock_address: "a.example.org".into(), ..ListingForm::default() };
    let crossplay_form =
        ListingForm { name: "Mixed".into(), java_address: "a.example.org".into(), ..bedrock_form.clone() };
    set_api_key(&site, site.create_listing_from_form(bedrock_form, None).await, "KEY").await;
    set_api_key(&site, site.create_listing_from_form(crossplay_form, None).await, "MIXED").await;
    site.guest.cast_vote("native", "Cool Guy").await;
    for name in ["Cool%20Guy", "cool+guy"] {
        assert_eq!(call_polling_api(&site.guest, CHECK_QUERY, name).await, "1");
    }
    let crossplay_query = CHECK_QUERY.replace("KEY", "MIXED");
    assert_eq!(
        call_polling_api(&site.guest, &crossplay_query, ".Cool_Guy").await,
        "0",
        "a vote for another listing must not match"
    );
    TestResponse::send_request(
        site.guest.build_vote_request("mixed", &json!({ "username": "Cool Guy", "edition": "bedrock" })),
    )
    .await
    .assert_response(201, "");
    for (name, expected_body) in [(".Cool_Guy", "1"), (".cool+guy", "1"), ("Cool_Guy", "0")] {
        assert_eq!(call_polling_api(&site.guest, &crossplay_query, name).await, expected_body, "username {name:?}");
    }
}

#[tokio::test]
async fn floodgate_name_with_spaces_matches_its_vote() {
    let site = TestSite::start().await;
    let listing_form = ListingForm {
        name: "Sky".into(),
        java_address: "a.example.org".into(),
        bedrock_prefix: "BE".into(),
        bedrock_keep_spaces: true,
        ..ListingForm::default()
    };
    set_api_key(&site, site.create_listing_from_form(listing_form, None).await, "KEY").await;
    for gamertag in ["Cool Guy", "Abcdefghijklm n"] {
        let request = site.guest.build_vote_request("sky", &json!({ "username": gamertag, "edition": "bedrock" }));
        TestResponse::send_request(request).await.assert_response(201, "");
    }
    for (name, expected_body) in [("BECool+Guy", "1"), ("BEAbcdefghijklm+", "1"), ("BEAbcdefghijklm", "0")] {
        assert_eq!(call_polling_api(&site.guest, CHECK_QUERY, name).await, expected_body, "username {name:?}");
    }
}

#[tokio::test]
async fn votes_are_claimable_once_within_24_hours_across_dst() {
    let site = start_site_with_key(&["--timezone=Europe/Berlin"]).await;
    // In Europe/Berlin: 23:40 on 30 March, noon on 31 March (a 23-hour day), and 00:10 on 1 April.
    for timestamp in ["2030-03-30T22:40:00Z", "2030-03-31T10:00:00Z", "2030-03-31T22:10:00Z"] {
        set_clock(&site, timestamp);
        site.guest.cast_vote("sky", "Alex").await;
    }
    for _ in 0..3 {
        assert_eq!(
            [
                call_polling_api(&site.guest, CHECK_QUERY, "Alex").await,
                call_polling_api(&site.guest, CLAIM_QUERY, "Alex").await
            ],
            ["1", "1"]
        );
    }
    assert_eq!(
        [
            call_polling_api(&site.guest, CHECK_QUERY, "Alex").await,
            call_polling_api(&site.guest, CLAIM_QUERY, "Alex").await
        ],
        ["2", "0"]
    );

    site.guest.cast_vote("sky", "Late").await;
    set_clock(&site, "2030-04-01T22:05:00Z");
    assert_eq!(call_polling_api(&site.guest, CHECK_QUERY, "Late").await, "1");
    set_clock(&site, "2030-04-01T22:20:00Z");
    assert_eq!(
        [
            call_polling_api(&site.guest, CHECK_QUERY, "Late").await,
            call_polling_api(&site.guest, CLAIM_QUERY, "Late").await
        ],
        ["0", "0"]
    );
}

#[tokio::test]
async fn anonymous_and_voided_votes_are_not_claimable_or_listed() {
    let site = start_site_with_key(&[]).await;
    TestResponse::send_request(site.guest.build_vote_request("sky", &json!({ "username": "Shy", "anonymous": true })))
        .await
        .assert_response(201, "");
    site.guest.cast_vote("sky", "Bot").await;
    site.execute_sql("update votes set voided_at = now() where player = 'bot'").await;
    for name in ["Shy", "Bot"] {
        assert_eq!(
            [
                call_polling_api(&site.guest, CHECK_QUERY, name).await,
                call_polling_api(&site.guest, CLAIM_QUERY, name).await
            ],
            ["0", "0"]
        );
    }
    assert_eq!(get_server_element(&site.guest, "votes").await["votes"], json!([]));
    assert_eq!(get_server_element(&site.guest, "voters").await["voters"], json!([]));
}

#[tokio::test]
async fn vote_list_uses_compatible_types_and_date_format() {
    let site = start_site_with_key(&[]).await;
    set_clock(&site, "2030-08-02T03:00:00Z");
    site.guest.cast_vote("sky", "Alex").await;
    site.guest.cast_vote("sky", "Steve").await;
    call_polling_api(&site.guest, CLAIM_QUERY, "Alex").await;
    let votes = get_server_element(&site.guest, "votes").await["votes"].take();
    let extract_fields = |vote: &serde_json::Value| json!([vote["nickname"], vote["claimed"]]);
    assert_eq!([extract_fields(&votes[0]), extract_fields(&votes[1])], [json!(["Steve", "0"]), json!(["Alex", "1"])]);
    assert!(votes[0]["date"].as_str().unwrap().starts_with("August 1st, 2030 11:"));
    assert_eq!(votes[0]["timestamp"].as_i64().unwrap() / 3600, 1_911_870_000 / 3600);
}

#[tokio::test]
async fn limit_and_month_parameters_are_parsed_leniently() {
    let site = start_site_with_key(&[]).await;
    set_clock(&site, "2030-12-31T12:00:00Z");
    site.guest.cast_vote("sky", "Alex").await;
    set_clock(&site, "2031-01-01T12:00:00Z");
    insert_votes(&site, 600).await;
    for element in ["votes", "voters"] {
        for (limit_query, expected_length) in [("", 100), ("&limit=1000&", 500), ("&limit=2", 2), ("&limit=", 100)] {
            assert_eq!(
                get_server_element(&site.guest, &format!("{element}{limit_query}")).await[element]
                    .as_array()
                    .unwrap()
                    .len(),
                expected_length
            );
        }
    }
    for month in ["previous", "203012"] {
        let voters = get_server_element(&site.guest, &format!("voters&month={month}")).await["voters"].take();
        assert_eq!(voters, json!([{ "nickname": "Alex", "votes": 1 }]));
    }
    assert_eq!(get_server_element(&site.guest, "voters&month=soon").await["status"], 400);
}

#[tokio::test]
async fn detail_returns_strings_and_url_with_trailing_slash() {
    let site = start_site_with_key(&[]).await;
    site.guest.cast_vote("sky", "Alex").await;
    let user = site.create_user("Fan").await;
    site.execute_sql(&format!("insert into favourites select {}, id from listings", user.id)).await;
    site.refresh_catalog().await;
    let detail = get_server_element(&site.guest, "detail").await;
    assert!(detail.as_object().unwrap().values().all(|value| value.is_string()));
    let values =
        ["address", "port", "rank", "votes", "favorited", "comments"].map(|name| detail[name].as_str().unwrap());
    assert_eq!(values, ["sky.example.org", "25565", "1", "1", "1", "0"]);
    assert_eq!(detail["url"], site.guest.build_url("/servers/sky/"));
    assert_eq!(site.guest.get("/servers/sky/").await.assert_redirect(), "/servers/sky");
    site.guest.get("/servers/sky/vote").await.assert_response(200, "Sky");
}

#[tokio::test]
async fn invalid_key_is_rate_limited_without_affecting_valid_keys() {
    let site = start_site_with_key(&[]).await;
    site.guest.cast_vote("sky", "Alex").await;
    let invalid_key_path = format!("/api/?{}Alex", CLAIM_QUERY.replace("KEY", "WRONG"));
    assert_eq!(site.guest.get(&invalid_key_path).await.assert_response(200, "").text, "Error: server key not found");
    let mut limited_response = None;
    for _ in 0..10_000 {
        limited_response = Some(site.guest.get(&invalid_key_path).await).filter(|response| response.status == 429);
        if limited_response.is_some() {
            break;
        }
    }
    assert_eq!(limited_response.unwrap().text, "0");
    assert_eq!(call_polling_api(&site.guest, CLAIM_QUERY, "Alex").await, "1");
}

#[tokio::test]
async fn thousands_of_checks_on_new_connections_succeed() {
    let site = start_site_with_key(&[]).await;
    insert_votes(&site, 50).await;
    let poll_repeatedly = async |number| {
        for _ in 0..40 {
            let request = site
                .guest
                .build_request(Method::GET, &format!("/api/?{CHECK_QUERY}p{number}"))
                .header("connection", "close");
            let response = TestResponse::send_request(request).await;
            assert_eq!((response.status, response.text.as_str()), (200, "1"));
        }
    };
    join_all((1..=50).map(poll_repeatedly)).await;
}

#[tokio::test]
async fn concurrent_checks_and_receipts_get_matching_responses() {
    let site = start_site_with_key(&[]).await;
    set_api_key(&site, site.create_listing("Other").await, "OTHER").await;
    let mut players = Vec::new();
    for (number, expected_body) in (0..300).zip(["0", "1", "2"].into_iter().cycle()) {
        let name = format!("p{number}");
        let vote_id =
            site.guest.with_new_ip().cast_vote(if expected_body == "0" { "other" } else { "sky" }, &name).await;
        if expected_body == "2" {
            call_polling_api(&site.guest, CLAIM_QUERY, &name).await;
        }
        players.push((name, vote_id, expected_body));
    }
    let requests = players.iter().map(async |(name, vote_id, expected_body)| {
        let paths = [vote_id.clone(), Uuid::new_v4().to_string()].map(|id| format!("/api/v1/votes/{id}"));
        let (check_body, receipt, unknown_receipt) = tokio::join!(
            call_polling_api(&site.guest, CHECK_QUERY, name),
            site.guest.get(&paths[0]),
            site.guest.get(&paths[1])
        );
        assert_eq!(
            (check_body.as_str(), &receipt.parse_json()["username"], unknown_receipt.status),
            (*expected_body, &json!(name), 404)
        );
    });
    join_all(requests).await;
}

#[tokio::test]
async fn claim_during_database_outage_reports_no_reward() {
    let proxy = FaultProxy::start_for_url(&create_database().await).await;
    let site = TestSite::start_on_database(&proxy.get_url(), &[]).await;
    set_api_key(&site, site.create_listing("Sky").await, "KEY").await;
    site.guest.cast_vote("sky", "Alex").await;
    proxy.disconnect_all();
    assert_eq!(site.guest.get(&format!("/api/?{CLAIM_QUERY}Alex")).await.assert_response(503, "").text, "0");
    assert_eq!(
        site.guest.get(&format!("/api-vrc?{CLAIM_QUERY}Alex")).await.parse_json(),
        json!({ "voted": false, "claimed": false })
    );
}
