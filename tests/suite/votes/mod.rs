//! Tests of casting and counting votes.

mod captcha;
mod counting;
mod networks;
mod plans;
mod rollover;

use crate::support::site::TestResponse;

fn count_with_status(responses: &[TestResponse], status: u16) -> usize {
    responses.iter().filter(|response| response.status == status).count()
}
