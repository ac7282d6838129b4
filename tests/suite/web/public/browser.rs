//! Tests of the public pages in Chromium.

use chrono::Months;
use serde_json::json;
use votestone::fakes::PluginKind;
use votestone::listings::ListingForm;
use votestone::stats;

use super::create_xss_listing;
use crate::support::browser::Browser;
use crate::support::game_servers::{build_listing_form, build_png, start_java_server, wait_for_status};
use crate::support::site::TestSite;
use crate::support::votes::cast_votes;
use crate::support::wait_until;

#[tokio::test]
async fn mobile_user_searches_filters_opens_listing_and_votes() {
    let (site, browser) = (TestSite::start_with_flags(&["--captcha=pow"]).await, Browser::start().await);
    site.create_listing("Ironhold").await;
    site.create_listing("Skyward Plains").await;
    let isles_form = ListingForm {
        name: "Skyward Isles".into(),
        bedrock_address: "pe.example.org".into(),
        ..ListingForm::default()
    };
    let receiver =
        site.add_receiver(site.create_listing_from_form(isles_form, None).await, PluginKind::NuVotifier).await;

    browser.set_mobile_viewport().await;
    browser.client.goto(&site.guest.build_url("/")).await.unwrap();
    browser.fill_field("[name=q]", "skywrad\n").await;
    browser.wait_for_text("2 servers found").await;
    browser.click_element(".search-form summary").await;
    browser.click_element("[name=edition] [value=bedrock]").await;
    browser.click_element(".search-filters button").await;
    browser.wait_for_text("1 server found").await;
    browser.click_element(".server h3 a").await;
    browser.wait_for_text("Add to Minecraft Bedrock").await;
    browser.click_element(".address button").await;
    browser.wait_for_text("Copied").await;
    browser.click_element(".profile-actions a").await;
    browser.fill_field("#username", "Alex\n").await;
    browser.wait_for_text("Reward delivered").await;
    assert_eq!(receiver.votes()[0].username, "Alex");
    assert_eq!(browser.take_console_errors().await, [""; 0]);
}

#[tokio::test]
async fn public_pages_are_accessible_and_responsive_in_both_themes() {
    let (site, browser, server) = (TestSite::start().await, Browser::start().await, start_java_server().await);
    assert_pages_accessible(&site, &browser, &["/", "/tags", "/months"]).await;

    server.set_icon(Some(build_png(200)));
    let description = "# Welcome\nA [link](https://example.org).\n\n| a | b |\n|---|---|\n| 1 | 2 |".into();
    let alpha_form = ListingForm {
        description,
        tags: "pvp".into(),
        website: "example.org".into(),
        ..build_listing_form("Alpha", &server)
    };
    let (injection_slug, _injection_server) = create_xss_listing(&site).await;
    let alpha_id = site.create_listing_from_form(alpha_form, None).await;
    wait_for_status(&site, alpha_id, |status| status.online).await;
    let _receiver = site.add_receiver(alpha_id, PluginKind::NuVotifier).await;
    cast_votes(&site, &injection_slug, 1).await;
    cast_votes(&site, "alpha", 1).await;
    let (today, now) = (site.app.platform.clock.today(), site.app.platform.clock.now());
    site.app.platform.clock.set_time(now + Months::new(1));
    wait_until("the month is ranked", async || {
        stats::aggregate_pending_days(&site.app.platform).await.unwrap();
        site.query_count("select count(rank) from monthly_rankings").await == 2
    })
    .await;
    let vote_id = site.guest.cast_vote("alpha", "Alex").await;
    site.guest.wait_for_delivery_state(&vote_id, "delivered").await;
    site.execute_sql(&format!(
        "insert into featured_slots (listing_id, first_day, last_day) values ({alpha_id}, '{today}', '2999-01-01')"
    ))
    .await;
    site.refresh_catalog().await;

    let (injection_path, month_path) =
        (format!("/servers/{injection_slug}"), today.format("/months/%Y-%m").to_string());
    let list_paths =
        ["/", "/?q=nothing", "/tags/pvp", "/versions/1.21", "/tags", "/months", &month_path, "/rules", "/privacy"];
    assert_pages_accessible(&site, &browser, &list_paths).await;
    assert_pages_accessible(
        &site,
        &browser,
        &["/servers/alpha", &injection_path, "/servers/alpha/vote", &format!("/votes/{vote_id}")],
    )
    .await;
}

/// Checks each of `paths` for accessibility violations, console errors and horizontal overflow, in light mode on a
/// mobile viewport and in dark mode on a desktop one.
async fn assert_pages_accessible(site: &TestSite, browser: &Browser, paths: &[&str]) {
    for is_dark in [false, true] {
        browser.set_dark_mode(is_dark).await;
        if is_dark {
            browser.set_desktop_viewport().await
        } else {
            browser.set_mobile_viewport().await
        }
        for path in paths {
            browser.client.goto(&site.guest.build_url(path)).await.unwrap();
            assert_eq!(browser.find_accessibility_violations().await, [""; 0], "{path}, dark: {is_dark}");
            assert_eq!(browser.take_console_errors().await, [""; 0], "{path}");
            let overflow_result =
                browser.client.execute("return document.documentElement.scrollWidth > innerWidth", vec![]).await;
            assert_eq!(overflow_result.unwrap(), json!(false), "{path} is wider than the viewport");
        }
    }
}
