//! The JSON API and the polling API.

mod feed;
mod polling;
mod v1;

use votestone::ids::ListingId;

use crate::support::site::TestSite;

/// Sets the API key of `listing` to `key` and refreshes the catalog.
async fn set_api_key(site: &TestSite, listing: ListingId, key: &str) {
    site.execute_sql(&format!("update listings set api_key_hash = sha256('{key}') where id = {listing}")).await;
    site.refresh_catalog().await;
}

/// Starts a site with the listing `sky`, whose API key is `KEY`.
async fn start_site_with_key(flags: &[&str]) -> TestSite {
    let site = TestSite::start_with_flags(flags).await;
    set_api_key(&site, site.create_listing("Sky").await, "KEY").await;
    site
}

fn set_clock(site: &TestSite, timestamp: &str) {
    site.app.platform.clock.set_time(timestamp.parse().unwrap());
}
