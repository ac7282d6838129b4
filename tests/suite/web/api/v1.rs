//! Tests of the public read endpoints of `/api/v1`, its OpenAPI document and its documentation page.

use reqwest::Method;
use serde_json::{Value, json};

use super::set_clock;
use crate::support::site::{TestResponse, TestSite};
use crate::support::wait_until;

fn extract_slugs(response: &TestResponse) -> Vec<Value> {
    response.parse_json()["servers"].as_array().unwrap().iter().map(|server| server["slug"].clone()).collect()
}

#[tokio::test]
async fn server_rank_and_votes_update_without_manual_refresh() {
    let site = TestSite::start().await;
    site.create_listing("First").await;
    site.create_listing("Sky").await;
    let initial_response = site.guest.get("/api/v1/servers/sky").await;
    assert_eq!(
        (&initial_response.parse_json()["rank"], &initial_response.parse_json()["status"]["online"]),
        (&json!(2), &json!(false))
    );
    site.guest.cast_vote("sky", "Alex").await;
    wait_until("the vote moves sky to rank 1", async || {
        site.guest.get("/api/v1/servers/SKY").await.parse_json()["rank"] == 1
    })
    .await;
    let server = site.guest.get("/api/v1/servers/sky").await.parse_json();
    assert_eq!([&server["slug"], &server["name"]], ["sky", "Sky"]);
    assert_eq!(server["votes"], json!({ "today": 1, "yesterday": 0, "month": 1, "last_month": 0, "total": 1 }));
    assert_eq!(
        site.guest.get("/api/v1/servers/none").await.assert_response(404, "").get_header("content-type"),
        "application/problem+json"
    );
}

#[tokio::test]
async fn server_list_is_ranked_searchable_and_paginated() {
    let site = TestSite::start().await;
    for number in 1..=25 {
        site.create_listing(&format!("Plain {number}")).await;
    }
    site.create_listing("Skyblock").await;
    site.guest.cast_vote("skyblock", "Alex").await;
    site.refresh_catalog().await;
    let first_page = site.guest.get("/api/v1/servers").await;
    assert_eq!([&first_page.parse_json()["total"], &first_page.parse_json()["pages"]], [26, 2]);
    assert_eq!(extract_slugs(&first_page)[..2], ["skyblock", "plain-1"]);
    assert_eq!(extract_slugs(&site.guest.get("/api/v1/servers?page=2").await), ["plain-25"]);
    assert_eq!(extract_slugs(&site.guest.get("/api/v1/servers?q=SKYblock").await), ["skyblock"]);
    site.guest.get("/api/v1/servers?order=luck").await.assert_response(400, "Order by votes");
}

#[tokio::test]
async fn top_voters_are_counted_by_month() {
    let site = TestSite::start().await;
    site.create_listing("Sky").await;
    for (day, name) in [("01-30", "Steve"), ("01-30", "Alex"), ("01-31", "Alex"), ("02-01", "Steve")] {
        set_clock(&site, &format!("2031-{day}T12:00:00Z"));
        site.guest.cast_vote("sky", name).await;
    }
    let get_voters = async |query| site.guest.get(&format!("/api/v1/servers/sky/voters?{query}")).await.parse_json();
    assert_eq!(get_voters("").await, json!({ "month": "2031-02", "voters": [{ "username": "Steve", "votes": 1 }] }));
    assert_eq!(get_voters("month=2031-01&limit=1").await["voters"], json!([{ "username": "Alex", "votes": 2 }]));
    assert_eq!(get_voters("month=2031-13").await["status"], 400);
}

#[tokio::test]
async fn cors_allows_reads_but_not_votes() {
    let site = TestSite::start().await;
    site.create_listing("Sky").await;
    for path in ["servers", "servers/sky", "servers/none", "servers/sky/voters", "openapi.json"] {
        assert_eq!(
            site.guest.get(&format!("/api/v1/{path}")).await.get_header("access-control-allow-origin"),
            "*",
            "{path}"
        );
    }
    let preflight =
        TestResponse::send_request(site.guest.build_request(Method::OPTIONS, "/api/v1/servers/sky/votes")).await;
    assert_eq!((preflight.status, preflight.get_header("access-control-allow-origin")), (405, ""));
}

#[tokio::test]
async fn openapi_matches_snapshot_and_docs_page_covers_it() {
    let site = TestSite::start().await;
    let (document, docs_page) =
        (site.guest.get("/api/v1/openapi.json").await.parse_json(), site.guest.get("/docs/api").await);
    for path in document["paths"].as_object().unwrap().keys() {
        docs_page.assert_response(200, &format!("<code>{path}</code>"));
    }
    for schema_name in document["components"]["schemas"].as_object().unwrap().keys() {
        docs_page.assert_response(200, &format!("id=\"schema-{schema_name}\""));
    }
    docs_page.assert_response(200, "/api-vrc/");
    insta::assert_json_snapshot!("openapi", document);
}
