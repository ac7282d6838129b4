//! Measures page and API throughput while concurrent votes change the catalog.
//!
//! Each result is compared with a baseline: bare axum serving the same bytes and, if every request queries Postgres,
//! pgbench running the same statement with one key.

use std::cell::Cell;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::data::{self, COUNTRIES, HISTORY_DAYS, TAGS};
use crate::environment::{BenchEnvironment, wait_until};
use crate::load::{self, HttpConnection};
use crate::{baselines, commands, votes};

const CONNECTION_COUNT: usize = 32;
/// The number of distinct pages of each type that are requested concurrently.
const POPULAR_PAGE_COUNT: u64 = 200;
/// The TTL of the site's cache of listing page statistics.
const LISTING_STATS_TTL: Duration = Duration::from_secs(20);
const TOP_VOTERS_TTL: Duration = Duration::from_secs(30);

struct ReadScenario<'a> {
    name: &'static str,
    build_path: Box<dyn Fn(u64) -> String + 'a>,
    as_owner: bool,
    /// Overrides the default measurement duration, to cover a full cache TTL.
    duration: Option<Duration>,
    /// The statement, and pgbench's value for each of its parameters.
    query: Option<(&'static str, Vec<String>)>,
}

fn build_scenario<'a>(name: &'static str, build_path: impl Fn(u64) -> String + 'a) -> ReadScenario<'a> {
    ReadScenario { name, build_path: Box::new(build_path), as_owner: false, duration: None, query: None }
}

fn pick_popular_id(index: u64) -> u64 {
    1 + index % POPULAR_PAGE_COUNT
}

/// Hashes `index` into `0..count`, so that the access order neither helps nor harms a cache.
fn pick_random_index(index: u64, count: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes()) % count
}

fn list_cached_scenarios(environment: &BenchEnvironment) -> Vec<ReadScenario<'_>> {
    let first_deep_page = environment.listing_count / 100;
    vec![
        build_scenario("List", |_| "/".into()),
        build_scenario("Listing", |index| format!("/servers/s{}", pick_popular_id(index))),
        ReadScenario {
            duration: Some(LISTING_STATS_TTL),
            ..build_scenario("Listing, any of them", |index| {
                format!("/servers/s{}", 1 + pick_random_index(index, environment.listing_count))
            })
        },
        build_scenario("Search", |index| format!("/?q={}", data::generate_word(pick_popular_id(index) * 37))),
        build_scenario("Search, any word and with a typo", |index| {
            format!("/?q={}e", data::generate_word(pick_random_index(index, data::WORD_COUNT)))
        }),
        build_scenario("Filters", |index| {
            let (tag, country) = (TAGS[index as usize % 10], COUNTRIES[index as usize / 10 % 6]);
            format!("/?tag={tag}&country={country}&order=players")
        }),
        build_scenario("A deep page", move |index| format!("/?page={}", first_deep_page + index % 20)),
        build_scenario("Listing as JSON", |index| format!("/api/v1/servers/s{}", pick_popular_id(index))),
        ReadScenario {
            duration: Some(TOP_VOTERS_TTL),
            ..build_scenario("Top voters", |index| format!("/api/v1/servers/s{}/voters", pick_popular_id(index)))
        },
        build_scenario("Banner, PNG", |index| format!("/servers/s{}/banner.png", pick_popular_id(index))),
        build_scenario("Vote form", |index| format!("/servers/s{}/vote", pick_popular_id(index))),
    ]
}

/// `listing_ids[player]` is the listing that player number `player` votes for.
fn list_database_scenarios<'a>(environment: &'a BenchEnvironment, listing_ids: &'a [i32]) -> Vec<ReadScenario<'a>> {
    let (votes_per_day, today_sql) =
        (environment.vote_count / HISTORY_DAYS, format!("'{}'::date", environment.now().date_naive()));
    let build_receipt_scenario = |name, count| {
        let first_id = environment.vote_count - count;
        let ids_sql = format!("array[lpad(to_hex({first_id} + :n::bigint % {count}), 32, '0')::uuid]");
        ReadScenario {
            query: Some((votestone::votes::receipt::FIND_RECEIPTS_SQL, vec![ids_sql, "1000".into()])),
            ..build_scenario(name, move |index| format!("/votes/{:032x}", first_id + pick_random_index(index, count)))
        }
    };
    let build_listing_sql = |count| data::build_listing_id_sql(environment, &format!(":n::bigint % {count}"));
    let polling_values = vec![
        format!("array[{today_sql} - 1, {today_sql}]"),
        format!("array[{}]", build_listing_sql(votes_per_day)),
        format!("array['p' || :n::bigint % {votes_per_day}]"),
        format!("array[{today_sql} - interval '12 hours']"),
    ];
    let build_log_query = |vote_ids_sql: String| {
        Some((votestone::delivery::log::LOAD_VOTES_SQL, vec![format!("array({vote_ids_sql})"), "12".into()]))
    };
    vec![
        build_receipt_scenario("Receipt, of the last day", votes_per_day),
        build_receipt_scenario("Receipt, of any age", environment.vote_count),
        ReadScenario {
            query: Some((votestone::votes::polling::CHECK_CLAIMS_SQL, polling_values)),
            ..build_scenario("Polling check", move |index| {
                let player = pick_random_index(index, votes_per_day);
                let api_key = data::build_api_key(listing_ids[player as usize] as u64);
                format!("/api/?object=votes&element=claim&key={api_key}&username=p{player}")
            })
        },
        ReadScenario {
            as_owner: true,
            query: build_log_query(format!(
                "select id from votes where listing_id = 1 + :n::integer % {POPULAR_PAGE_COUNT} order by seq desc limit 50"
            )),
            ..build_scenario("Delivery log", |index| format!("/dashboard/{}/log", pick_popular_id(index)))
        },
        ReadScenario {
            as_owner: true,
            query: build_log_query(format!(
                "select (select id from votes where (listing_id, day, player) = ({}, {today_sql} - days_ago, 'p' || :n::bigint % {POPULAR_PAGE_COUNT}))
                 from generate_series(0, {HISTORY_DAYS}) days_ago",
                build_listing_sql(POPULAR_PAGE_COUNT)
            )),
            ..build_scenario("Delivery log, one player", |index| {
                format!("/dashboard/{}/log?player=p{}", listing_ids[(index % POPULAR_PAGE_COUNT) as usize], index % POPULAR_PAGE_COUNT)
            })
        },
    ]
}

pub async fn measure_reads(environment: &BenchEnvironment) -> anyhow::Result<()> {
    let listing_ids_sql = format!(
        "select {} from generate_series(0::bigint, $1 - 1) n order by n",
        data::build_listing_id_sql(environment, "n")
    );
    let query =
        sqlx::query_scalar(sqlx::AssertSqlSafe(listing_ids_sql)).bind((environment.vote_count / HISTORY_DAYS) as i64);
    let listing_ids: Vec<i32> = query.fetch_all(&environment.db).await?;

    println!("\n| Read | Requests/s | With gzip | Bare axum | pgbench |\n|---|--:|--:|--:|--:|");
    for scenario in
        list_cached_scenarios(environment).into_iter().chain(list_database_scenarios(environment, &listing_ids))
    {
        let (cookie, next_index) =
            (if scenario.as_owner { &environment.owner_cookie_header } else { "" }, Cell::new(0));
        let build_request = |headers: &str| {
            load::build_get_request(&(scenario.build_path)(next_index.replace(next_index.get() + 1)), headers)
        };
        let measure_rate = async |headers: &str, duration| {
            let deadline = Instant::now() + duration;
            let read_load = load::run_closed_loop(environment.address, CONNECTION_COUNT, |_| {
                (Instant::now() < deadline).then(|| build_request(headers))
            });
            anyhow::Ok(
                tokio::try_join!(
                    read_load,
                    votes::send_fixed_rate_votes(environment, 20, duration, environment.listing_count)
                )?
                .0,
            )
        };
        load::run_closed_loop(environment.address, 2, |index| {
            (index < POPULAR_PAGE_COUNT).then(|| build_request(cookie))
        })
        .await?;
        measure_rate(cookie, environment.duration).await?;

        let (mut connection, gzip_headers) =
            (HttpConnection::connect_to(environment.address).await?, format!("{cookie}accept-encoding: gzip\r\n"));
        let body = connection.send_request(&load::build_get_request(&(scenario.build_path)(1), cookie)).await?.to_vec();
        let is_compressed =
            connection.send_request(&load::build_get_request(&(scenario.build_path)(1), &gzip_headers)).await?.len()
                < body.len() * 3 / 4;

        let duration = scenario.duration.unwrap_or(environment.duration);
        let plain_result = measure_rate(cookie, duration).await?;
        // A listing page is rendered without charts if its statistics query is too slow.
        let has_partial_pages = scenario.name.starts_with("Listing,") && plain_result.min_body_length < body.len() / 2;
        let plain_rate =
            format!("{:.0}{}", plain_result.rate, if has_partial_pages { ", some without charts" } else { "" });
        let gzip_rate = if is_compressed {
            format!("{:.0}", measure_rate(&gzip_headers, duration).await?.rate)
        } else {
            String::new()
        };
        let bare_rate = baselines::measure_bare_axum(environment, CONNECTION_COUNT, &body).await?;
        let pgbench_rate = match &scenario.query {
            Some((statement, values)) => {
                format!("{:.0}", baselines::run_pgbench(environment, 8, statement, values).await?)
            }
            None => String::new(),
        };
        println!("| {} | {plain_rate} | {gzip_rate} | {bare_rate:.0} | {pgbench_rate} |", scenario.name);
    }

    sleep(LISTING_STATS_TTL + commands::IDLE_DURATION).await;
    println!("\nIdle again: {}", environment.format_memory_usage()?);
    let started_at = Instant::now();
    wait_until(async || Ok(String::from_utf8(environment.fetch_body("/servers/s1").await?)?.contains("Top voters")))
        .await?;
    println!("The busiest listing's whole page, with nothing cached: {:.2?}", started_at.elapsed());
    Ok(())
}
