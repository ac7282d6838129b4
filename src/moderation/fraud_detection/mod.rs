//! Scans the votes in a time range for signals of scripted voting. Findings are for an operator to review, and never
//! void a vote.

pub mod heuristics;

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use self::heuristics::{FraudFinding, FraudSignal, ScannedVote};
use super::begin_with_timeout;
use super::time_range::{DATETIME_LOCAL_FORMAT, TimeRange};
use super::voiding::VoteFilterInput;
use crate::ids::ListingId;
use crate::platform::Platform;

/// Maximum number of votes in one scan, newest days first. Bounds its time and memory.
pub const MAX_SCANNED_VOTES: usize = 300_000;
pub const MAX_FINDINGS: usize = 50;

pub struct FraudReport {
    pub scanned_count: usize,
    /// The range contains more than [`MAX_SCANNED_VOTES`] votes.
    pub is_truncated: bool,
    /// In descending order of vote count.
    pub items: Vec<FraudReportItem>,
}

pub struct FraudReportItem {
    pub finding: FraudFinding,
    pub listing_name: Option<String>,
    /// The voiding filter that selects the finding's votes.
    pub filter: VoteFilterInput,
}

/// Scans the votes for `listing_id` in `range`. If `listing_id` is `None`, scans all listings, but only votes whose
/// `network` has not been cleared by retention.
pub async fn build_fraud_report(
    platform: &Platform,
    listing_id: Option<ListingId>,
    range: &TimeRange,
) -> anyhow::Result<FraudReport> {
    let mut votes: Vec<ScannedVote> = sqlx::query_as(
        "select listing_id, cast_at, network, case when player not like '?%' then player end as player,
                username is null as anonymous from votes
         where case when $1::integer is null then network is not null else listing_id = $1 end
           and day between $2 and $3 and cast_at >= $4 and cast_at < $5 and voided_at is null
         order by day desc limit $6",
    )
    .bind(listing_id)
    .bind(range.days.start())
    .bind(range.days.end())
    .bind(range.start_at)
    .bind(range.end_at)
    .bind(MAX_SCANNED_VOTES as i64 + 1)
    .persistent(false)
    .fetch_all(&mut *begin_with_timeout(&platform.db).await?)
    .await?;
    let is_truncated = votes.len() > MAX_SCANNED_VOTES;
    votes.truncate(MAX_SCANNED_VOTES);

    let clock = &platform.clock;
    let scan_start_at = votes
        .last()
        .filter(|_| is_truncated)
        .map_or(range.start_at, |vote| clock.get_day_start(clock.get_voting_day(vote.cast_at)));
    let (scanned_count, duration_minutes) =
        (votes.len(), (range.end_at.min(clock.now()) - scan_start_at).num_minutes());
    let mut findings =
        tokio::task::spawn_blocking(move || heuristics::detect_signals(&votes, duration_minutes)).await?;
    findings.truncate(MAX_FINDINGS);

    let listing_ids: Vec<_> = findings.iter().filter_map(|finding| finding.listing_id).collect();
    let listing_rows = sqlx::query!("select id, slug, name from listings where id = any($1)", &listing_ids as _)
        .fetch_all(&platform.db)
        .await?;
    let listings_by_id: HashMap<_, _> =
        listing_rows.into_iter().map(|row| (ListingId(row.id), (row.slug, row.name))).collect();
    let format_minute =
        |timestamp: DateTime<Utc>| timestamp.with_timezone(&clock.zone).format(DATETIME_LOCAL_FORMAT).to_string();
    let build_item = |finding: FraudFinding| {
        let (slug, listing_name) = finding.listing_id.and_then(|id| listings_by_id.get(&id).cloned()).unzip();
        let (from, to) = (format_minute(finding.first_vote_at), format_minute(finding.last_vote_at));
        let mut filter = VoteFilterInput { listing: slug.unwrap_or_default(), from, to, ..VoteFilterInput::default() };
        match &finding.signal {
            FraudSignal::Burst => {}
            FraudSignal::Network(network) => filter.network = format!("{network:016x}"),
            FraudSignal::SimilarNames(pattern) => filter.name.clone_from(pattern),
        }
        FraudReportItem { finding, listing_name, filter }
    };
    Ok(FraudReport { scanned_count, is_truncated, items: findings.into_iter().map(build_item).collect() })
}
