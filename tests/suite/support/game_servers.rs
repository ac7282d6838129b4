//! Fake game servers, and the listings and statuses that refer to them.

use std::sync::Arc;

use votestone::fakes::{FakeGameServer, PingProtocol};
use votestone::ids::ListingId;
use votestone::listings::ListingForm;
use votestone::status::ServerStatus;

use super::site::TestSite;
use super::wait_until;

pub fn build_png(shade: u8) -> Vec<u8> {
    let mut buffer = std::io::Cursor::new(Vec::new());
    image::GrayImage::from_pixel(64, 64, [shade].into()).write_to(&mut buffer, image::ImageFormat::Png).unwrap();
    buffer.into_inner()
}

pub fn build_listing_form(name: &str, server: &FakeGameServer) -> ListingForm {
    ListingForm { name: name.into(), java_address: server.address().to_string(), ..ListingForm::default() }
}

pub async fn start_java_server() -> FakeGameServer {
    FakeGameServer::start_server(PingProtocol::Java).await.unwrap()
}

/// Waits until the listing's status in the catalog satisfies `condition`, and returns it.
pub async fn wait_for_status(
    site: &TestSite,
    listing_id: ListingId,
    condition: impl Fn(&ServerStatus) -> bool,
) -> Arc<ServerStatus> {
    let mut matching_status = None;
    wait_until("the listing's status satisfies the condition", async || {
        site.refresh_catalog().await;
        matching_status = site
            .app
            .site
            .catalog
            .get_snapshot()
            .get_by_id(listing_id)
            .unwrap()
            .status
            .clone()
            .filter(|status| condition(status));
        matching_status.is_some()
    })
    .await;
    matching_status.unwrap()
}

/// Starts a fake game server, and returns it with its address.
pub async fn start_game_server(protocol: PingProtocol) -> (FakeGameServer, String) {
    let server = FakeGameServer::start_server(protocol).await.unwrap();
    let address = server.address().to_string();
    (server, address)
}
