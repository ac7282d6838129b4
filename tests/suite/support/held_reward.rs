//! A stopped site with one held delivery, for tests that must preserve it.

use votestone::fakes::{FakeReceiver, FaultMode};

use super::postgres::create_database;
use super::site::TestSite;
use super::wait_until;

/// Returns the database URL and receiver of a stopped site with one listing, whose receiver is down and whose delivery
/// for Alex is held.
pub async fn create_site_with_held_reward() -> (String, FakeReceiver) {
    let url = create_database().await;
    let site = TestSite::start_on_database(&url, &[]).await;
    let receiver = site.create_listing_with_receiver("Castle").await;
    receiver.set_fault_mode(FaultMode::Down).await;
    site.guest.wait_for_delivery_state(&site.guest.cast_vote("castle", "Alex").await, "held").await;
    let pool = site.app.platform.db.clone();
    site.shut_down().await;
    pool.close().await;
    (url, receiver)
}

/// Makes `receiver` healthy, and waits until it has received a vote for `username`.
pub async fn wait_for_reward(receiver: &FakeReceiver, username: &str) {
    receiver.set_fault_mode(FaultMode::Healthy).await;
    wait_until("the reward is delivered", async || receiver.votes().iter().any(|vote| vote.username == username)).await;
}
