//! A client for a node's Prometheus endpoint.

use std::collections::BTreeMap;

use super::installation::TestInstallation;
use super::site::Client;
use super::{reserve_port, wait_until};

pub struct MetricsClient(Client);

impl MetricsClient {
    pub fn from_installation(installation: &mut TestInstallation) -> Self {
        let address = format!("127.0.0.1:{}", reserve_port());
        installation.set_env("VOTESTONE_METRICS_LISTEN", &address);
        Self(Client::new(format!("http://{address}")))
    }

    pub async fn scrape_metrics(&self) -> BTreeMap<String, f64> {
        let body = self.0.get("/metrics").await.text;
        let samples = body.lines().filter_map(|line| line.strip_prefix("votestone_")?.split_once(' '));
        samples.map(|(name, value)| (name.to_owned(), value.parse().unwrap())).collect()
    }

    pub async fn wait_for_metric(&self, name: &str, expected: f64) {
        wait_until(&format!("{name} is {expected}"), async || self.scrape_metrics().await[name] == expected).await;
    }
}
