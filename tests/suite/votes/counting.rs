//! One vote per player, listing and day.

use futures_util::future::join_all;
use serde_json::json;
use votestone::fakes::PluginKind;
use votestone::listings::ListingForm;

use super::count_with_status;
use crate::support::site::{TestResponse, TestSite, process};

#[tokio::test]
async fn vote_is_counted_and_delivered() {
    let site = TestSite::start().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;

    let response = site.guest.try_cast_vote("alpha", " Alex_9 ").await;
    let vote = response.assert_response(201, "").parse_json();
    let (today, vote_id) = (site.app.platform.clock.today(), vote["id"].as_str().unwrap());
    let next_vote_at = format!("{}T00:00:00Z", today.succ_opt().unwrap());
    let expected_delivery = json!({ "state": "queued", "attempts": 0 });
    assert_eq!(
        vote,
        json!({ "id": vote_id, "server": "alpha", "username": "Alex_9", "day": today, "next_vote_at": next_vote_at, "delivery": expected_delivery })
    );
    assert_eq!(site.get_tally("alpha").await, [1, 0, 1, 0, 1]);

    assert_eq!(site.guest.wait_for_delivery_state(vote_id, "delivered").await["attempts"], 1);
    let received_vote = &receiver.votes()[0];
    assert_eq!(
        (&*received_vote.service, &*received_vote.username, &*received_vote.address),
        ("Votestone", "Alex_9", "127.0.0.1")
    );
}

#[tokio::test]
async fn concurrent_duplicate_votes_are_counted_and_delivered_once() {
    let site = TestSite::start().await;
    let receiver = site.create_listing_with_receiver("Alpha").await;
    let other_node = TestSite::start_on_database(&site.database_url, &[]).await;

    let voters: Vec<_> = (0..24)
        .map(|index| ([&site, &other_node][index % 2].guest.with_new_ip(), ["alex", "Alex", "ALEX"][index % 3]))
        .collect();
    let responses = join_all(voters.iter().map(|(voter, name)| voter.try_cast_vote("alpha", name))).await;

    assert_eq!((count_with_status(&responses, 201), count_with_status(&responses, 409)), (1, 23));
    let vote_id = responses.iter().find(|response| response.status == 201).unwrap().parse_json()["id"].take();
    site.guest.wait_for_delivery_state(vote_id.as_str().unwrap(), "delivered").await;
    assert_eq!((site.get_tally("alpha").await[0], receiver.votes().len()), (1, 1));
    assert_eq!(site.query_count("select count(*) from deliveries").await, 1);
}

#[tokio::test]
async fn duplicate_returns_next_vote_time_and_limits_receipt_to_network() {
    let site = TestSite::start_with_flags(&["--timezone=Asia/Tokyo"]).await;
    site.create_listing("Alpha").await;
    site.app.platform.clock.set_time("2031-05-04T10:00:00Z".parse().unwrap());
    let first_vote = site.guest.try_cast_vote("alpha", "Alex").await.parse_json();

    let duplicate_response = site.guest.try_cast_vote("alpha", "alex").await;
    duplicate_response.assert_response(409, "The next vote opens on 4 May at 15:00 UTC.");
    assert_eq!(duplicate_response.get_header("content-type"), "application/problem+json");
    assert_eq!(
        (&duplicate_response.parse_json()["next_vote_at"], &duplicate_response.parse_json()["vote"]),
        (&json!("2031-05-04T15:00:00Z"), &first_vote["id"])
    );
    assert!(
        site.guest.with_new_ip().try_cast_vote("alpha", "alex").await.assert_response(409, "").parse_json()["vote"]
            .is_null()
    );
}

#[tokio::test]
async fn idempotency_key_replays_vote_and_rejects_different_username() {
    let site = TestSite::start().await;
    site.create_listing("Alpha").await;
    let vote_with_key = |name| {
        TestResponse::send_request(
            site.guest.build_vote_request("alpha", &json!({ "username": name })).header("idempotency-key", "k"),
        )
    };

    let responses = join_all((0..8).map(|_| vote_with_key("Alex"))).await;
    assert!(
        responses
            .iter()
            .all(|response| response.assert_response(201, "").parse_json()["id"] == responses[0].parse_json()["id"])
    );
    vote_with_key("Sam").await.assert_response(422, "Idempotency-Key");
    for (name, expected_status) in [("Kim", 201), ("Kim", 201), ("Lee", 422)] {
        let anonymous_request = site.guest.build_vote_request("alpha", &json!({ "username": name, "anonymous": true }));
        TestResponse::send_request(anonymous_request.header("idempotency-key", "other"))
            .await
            .assert_response(expected_status, "");
    }
    assert_eq!(site.get_tally("alpha").await[0], 2);
}

#[tokio::test]
async fn anonymous_vote_is_counted_without_delivery_or_username() {
    let site = TestSite::start().await;
    site.create_listing_with_receiver("Alpha").await;
    let vote_anonymously = |name| {
        TestResponse::send_request(
            site.guest.build_vote_request("alpha", &json!({ "username": name, "anonymous": true })),
        )
    };

    let vote = vote_anonymously("Alex").await.assert_response(201, "").parse_json();
    assert_eq!((&vote["username"], &vote["delivery"]["state"]), (&json!(null), &json!("none")));
    assert!(
        !site
            .guest
            .get(&format!("/votes/{}", vote["id"].as_str().unwrap()))
            .await
            .assert_response(200, "anonymous")
            .text
            .contains("lex")
    );
    vote_anonymously("ALEX").await.assert_response(409, "");
    assert_eq!(site.query_count("select count(*) from votes where player like '%alex%'").await, 0);

    vote_anonymously("").await.assert_response(201, "");
    vote_anonymously("").await.assert_response(409, "");
    assert_eq!(site.get_tally("alpha").await[0], 2);
    assert_eq!(site.query_count("select count(*) from deliveries").await, 0);
}

#[tokio::test]
async fn gamertag_with_or_without_prefix_is_one_player() {
    let site = TestSite::start().await;
    let listing_form = ListingForm {
        name: "Alpha".into(),
        java_address: "a.example.org".into(),
        bedrock_prefix: "*".into(),
        ..ListingForm::default()
    };
    let receiver =
        site.add_receiver(site.create_listing_from_form(listing_form, None).await, PluginKind::NuVotifier).await;

    site.guest
        .get("/servers/alpha/vote/name?username=Cool+Guy&edition=bedrock")
        .await
        .assert_response(200, "goes to *Cool_Guy");
    let response = TestResponse::send_request(
        site.guest.build_vote_request("alpha", &json!({ "username": "Cool Guy", "edition": "bedrock" })),
    )
    .await;
    site.guest.wait_for_delivery_state(response.parse_json()["id"].as_str().unwrap(), "delivered").await;
    assert_eq!(receiver.votes()[0].username, "*Cool_Guy");

    site.guest.try_cast_vote("alpha", "*cool_guy").await.assert_response(409, "");
    site.guest
        .new_guest()
        .post("/servers/alpha/vote", &[("username", "*Cool Guy"), ("edition", "java")])
        .await
        .assert_response(409, "already");
    site.guest.try_cast_vote("alpha", "Cool_Guy").await.assert_response(201, "");
}

#[tokio::test]
async fn invalid_requests_return_problem_details_and_are_not_counted() {
    let site = TestSite::start().await;
    site.create_listing("Alpha").await;
    for name in ["", "MRC 66", "a;op me", "seventeen_letters", "nul\0", "é"] {
        assert_eq!(
            site.guest.try_cast_vote("alpha", name).await.parse_json()["status"],
            422,
            "expected status 422 for username {name:?}"
        );
    }
    assert_eq!(site.guest.try_cast_vote("nowhere", "Alex").await.parse_json()["status"], 404);
    assert_eq!(site.guest.try_cast_vote("alpha", &"a".repeat(20_000)).await.parse_json()["status"], 413);
    assert_eq!(
        TestResponse::send_request(site.guest.build_vote_request("alpha", &json!({})).body("{")).await.parse_json()["status"],
        400
    );
    assert_eq!(site.get_tally("alpha").await, [0; 5]);
}

#[tokio::test]
async fn constraint_violation_does_not_fail_other_votes_in_batch() {
    let site = TestSite::start().await;
    site.create_listing("Alpha").await;
    site.execute_sql("alter table votes add check (player <> 'p20')").await;

    let voters: Vec<_> = (0..40).map(|index| (site.guest.with_new_ip(), format!("p{index}"))).collect();
    let responses = join_all(voters.iter().map(|(voter, name)| voter.try_cast_vote("alpha", name))).await;
    responses[20].assert_response(503, "not recorded");
    assert_eq!((count_with_status(&responses, 201), site.get_tally("alpha").await[0]), (39, 39));
}

#[tokio::test]
async fn check_command_detects_and_repairs_tally_mismatch() {
    let site = TestSite::start().await;
    site.create_listing("Alpha").await;
    votestone::votes::tally::import_counts(&site.app.platform.db, site.create_listing("Beta").await, 5, 70)
        .await
        .unwrap();
    site.guest.cast_vote("alpha", "Alex").await;
    site.guest.cast_vote("beta", "Alex").await;
    assert_eq!(process::run_command(&site.database_url, &["check"]).await.exit_code, Some(0));

    site.execute_sql("update tallies set month = month + 3").await;
    let output = process::run_command(&site.database_url, &["check"]).await;
    assert_eq!(output.exit_code, Some(1));
    assert!(
        output.text.contains("beta: month is 9, but its votes come to 6"),
        "expected a month mismatch for beta, got {}",
        output.text
    );

    assert_eq!(process::run_command(&site.database_url, &["check", "--repair"]).await.exit_code, Some(0));
    assert_eq!((site.get_tally("alpha").await, site.get_tally("beta").await), ([1, 0, 1, 0, 1], [1, 0, 6, 0, 71]));
}

#[tokio::test]
async fn java_name_lock_does_not_apply_to_bedrock_listing() {
    let site = TestSite::start().await;
    site.create_listing("Java").await;
    let listing_form =
        ListingForm { name: "Bedrock".into(), bedrock_address: "b.example.org".into(), ..ListingForm::default() };
    site.create_listing_from_form(listing_form, None).await;
    site.execute_sql(&format!(
        "insert into identities (account_id, kind, name, uuid, checked_at, verified_at, locked)
         values ({}, 'premium', 'Alex', gen_random_uuid(), now(), now(), true)",
        site.create_user("Alex").await.id
    ))
    .await;
    site.guest.try_cast_vote("java", "Alex").await.assert_response(403, "locked");
    site.guest.try_cast_vote("bedrock", "Alex").await.assert_response(201, "");
}

#[tokio::test]
async fn anonymous_vote_does_not_block_the_named_player() {
    for daily_rule in ["--daily-rule=listing", "--daily-rule=site"] {
        let site = TestSite::start_with_flags(&[daily_rule]).await;
        let receiver = site.create_listing_with_receiver("Alpha").await;
        let victim = site.create_user("Victim").await;
        site.execute_sql(&format!(
            "insert into identities (account_id, kind, name, uuid) values ({}, 'premium', 'Victim', gen_random_uuid())",
            victim.id
        ))
        .await;
        let anonymous_form = [("username", "Victim"), ("anonymous", "true")];
        site.guest.post("/servers/alpha/vote", &anonymous_form).await.assert_redirect();

        let vote_id = site.guest.with_new_ip().cast_vote("alpha", "Victim").await;
        site.guest.wait_for_delivery_state(&vote_id, "delivered").await;
        assert_eq!(receiver.votes().iter().map(|vote| vote.username.as_str()).collect::<Vec<_>>(), ["Victim"]);
    }
}
