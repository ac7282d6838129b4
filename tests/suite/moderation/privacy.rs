//! Tests of which voter data an operator can see, and which operator input an owner can see.

use super::{insert_votes, start_site_at};

const NOON: &str = "2031-03-10T12:00:00Z";
const PREVIEW_PATH: &str = "/operator/void?from=2031-03-10&to=2031-03-10";

#[tokio::test]
async fn anonymous_votes_match_by_network_but_not_by_name() {
    let (site, operator) = start_site_at(NOON).await;
    site.create_listing("Sky").await;
    insert_votes(&site, "sky", "Bashful", 40, NOON).await;
    site.execute_sql("update votes set username = null").await;

    let report_page = operator.client.get("/operator/suspicious").await;
    report_page
        .assert_response(200, "2 findings")
        .assert_response(200, "One network, many names")
        .assert_response(200, "40 votes under 40 names");
    assert!(!report_page.text.to_lowercase().contains("bashf"));
    operator.client.get(PREVIEW_PATH).await.assert_response(200, "Void 40 votes");
    operator.client.get(&format!("{PREVIEW_PATH}&name=bashful7")).await.assert_response(200, "No vote matches");
}

#[tokio::test]
async fn reason_visibility_matches_form_hint() {
    let (site, operator) = start_site_at(NOON).await;
    let owner = site.create_user("Owner").await;
    site.create_owned_listing(&owner, "Sky").await;
    insert_votes(&site, "sky", "Bot", 1, NOON).await;
    for path in ["/operator/listings/1", PREVIEW_PATH] {
        operator.client.get(path).await.assert_response(200, "owner and co-managers can read this");
    }

    let account_path = format!("/operator/accounts/{}", owner.id);
    operator.client.get(&account_path).await.assert_response(200, "Only operators can read this");
    operator.client.post(&format!("{account_path}/ban"), &[("reason", "Private reason")]).await.assert_redirect();
    let new_owner = site.create_user("Heir").await;
    operator.client.post("/operator/listings/1/reassign", &[("owner", &new_owner.email)]).await.assert_redirect();
    assert!(
        !new_owner
            .client
            .get("/dashboard/1/history")
            .await
            .assert_response(200, "Its owner was banned")
            .text
            .contains("Private reason")
    );
    operator
        .client
        .get("/operator/log")
        .await
        .assert_response(200, "Private reason")
        .assert_response(200, "From Owner to Heir.");
}
