//! Times one request to each low-traffic page. Per-listing pages use the listing with the most votes.

use chrono::Months;
use tokio::time::Instant;

use crate::data;
use crate::environment::BenchEnvironment;
use crate::load::{self, HttpConnection};

pub async fn measure_pages(environment: &BenchEnvironment) -> anyhow::Result<()> {
    let (api_key, today) = (data::build_api_key(1), environment.now().date_naive());
    let pages = [
        ("Reviews", "/servers/s1/reviews".into()),
        ("A past month", format!("/months/{}", (today - Months::new(1)).format("%Y-%m"))),
        ("Vote feed", "/api/v1/servers/s1/votes".into()),
        ("Polling: the month's voters", format!("/api/?object=servers&element=voters&month=current&key={api_key}")),
        ("Owner: statistics", "/dashboard/1/stats".into()),
        ("Owner: log by state and date", format!("/dashboard/1/log?state=delivered&from={today}&to={today}")),
        ("Operator: search of listings", format!("/operator/listings?q={}", data::generate_word(1))),
        ("Operator: delivery health", "/operator/delivery".into()),
        ("Operator: suspicious votes", "/operator/suspicious".into()),
        ("Operator: a day's votes to void", format!("/operator/void?listing=s1&from={today}&to={today}")),
    ];
    println!("\n| Page | ms |\n|---|--:|");
    let headers = format!("{}authorization: Bearer {api_key}\r\n", environment.owner_cookie_header);
    let mut connection = HttpConnection::connect_to(environment.address).await?;
    for (name, path) in pages {
        let started_at = Instant::now();
        connection.send_request(&load::build_get_request(&path, &headers)).await?;
        println!("| {name} | {:.1} |", started_at.elapsed().as_secs_f64() * 1000.0);
    }
    Ok(())
}
