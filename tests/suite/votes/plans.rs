//! Query plans: the cost of frequent queries is independent of the ledger's size, and a recount is linear in it.

use serde_json::Value;
use sqlx::{AssertSqlSafe, PgConnection};
use votestone::platform::db::INDEX_PLANNER_SETTINGS;
use votestone::votes::polling::CHECK_CLAIMS_SQL;
use votestone::votes::receipt::FIND_RECEIPTS_SQL;
use votestone::votes::recount::RECOUNT_SQL;

use crate::support::site::TestSite;

/// Returns a connection that has prepared and executed `statement` with a node's planner settings.
async fn prepare_statement(site: &TestSite, statement: &str, arguments: &str) -> PgConnection {
    let mut db = site.app.platform.db.acquire().await.unwrap().detach();
    let setup_sql = format!(
        "set {}; prepare tested_query as {statement}; execute tested_query({arguments})",
        INDEX_PLANNER_SETTINGS.join("; set ")
    );
    sqlx::raw_sql(AssertSqlSafe(setup_sql)).execute(&mut db).await.unwrap();
    db
}

/// Returns the number of table and index pages that the prepared statement reads.
async fn count_pages_read(db: &mut PgConnection, arguments: &str) -> u64 {
    let explain_sql = format!("explain (analyze, buffers, format json) execute tested_query({arguments})");
    let plan: Value = sqlx::query_scalar(AssertSqlSafe(explain_sql)).fetch_one(db).await.unwrap();
    ["Shared Hit Blocks", "Shared Read Blocks"]
        .iter()
        .map(|counter_name| plan[0]["Plan"][counter_name].as_u64().unwrap())
        .sum()
}

#[tokio::test]
async fn claim_and_receipt_queries_read_few_pages_regardless_of_statistics() {
    let claim_arguments = "array[current_date - 1, current_date], '{1}', '{alex}', array[now() - '1 day'::interval]";
    let build_insert_sql = |day_range: &str, player_count: u32| {
        format!(
            "insert into votes (id, cast_at, listing_id, day, scope, player, username)
             select gen_random_uuid(), now() - days_ago * interval '1 day', 1, current_date - days_ago, 1, n, n
             from generate_series({day_range}) days_ago, generate_series(1, {player_count}) n"
        )
    };
    // Postgres first analyses a table when it has more than 50 rows.
    let early_analyze_sql = format!("{}; analyze votes", build_insert_sql("0, 0", 50));
    for (sql_before, sql_after) in [("", ""), (&early_analyze_sql, ""), ("", "analyze votes")] {
        let site = TestSite::start().await;
        assert_eq!(site.create_listing("Sky").await.0, 1);
        let receipt_arguments = format!("'{{{}}}', 1000", site.guest.cast_vote("sky", "Alex").await);
        site.execute_sql(&format!("alter table votes set (autovacuum_enabled = off); {sql_before}")).await;
        let (mut claim_connection, mut receipt_connection) = (
            prepare_statement(&site, CHECK_CLAIMS_SQL, claim_arguments).await,
            prepare_statement(&site, FIND_RECEIPTS_SQL, &receipt_arguments).await,
        );
        site.execute_sql(&format!("{}; {sql_after}", build_insert_sql("1, 200", 100))).await;
        let page_counts = [
            count_pages_read(&mut claim_connection, claim_arguments).await,
            count_pages_read(&mut receipt_connection, &receipt_arguments).await,
        ];
        assert!(
            page_counts.iter().all(|page_count| (1..20).contains(page_count)),
            "expected 1..20 pages per query, got {page_counts:?} with {sql_before:?} before planning and {sql_after:?} after"
        );
    }
}

/// Returns the highest row estimate in `plan_node` and its descendants. The planner chooses joins by these estimates.
fn get_max_estimated_rows(plan_node: &Value) -> u64 {
    let child_estimates = plan_node["Plans"].as_array().into_iter().flatten().map(get_max_estimated_rows);
    child_estimates.fold(plan_node["Plan Rows"].as_u64().unwrap(), u64::max)
}

#[tokio::test]
async fn recount_plan_scans_ledger_once() {
    let site = TestSite::start().await;
    site.execute_sql(
        "insert into listings (slug, name, java_address) select n, n, 'example.org' from generate_series(1, 2000) n;
         insert into tallies (listing_id, day) select id, current_date from listings on conflict do nothing;
         insert into votes (id, cast_at, listing_id, day, scope, player)
         select gen_random_uuid(), now(), id, current_date, id, n from listings, generate_series(1, 10) n;
         analyze listings, tallies, votes, imported_vote_counts",
    )
    .await;
    let explain_sql = format!("explain (format json) {}", RECOUNT_SQL.replace("$1", "null"));
    let plan: Value = sqlx::query_scalar(AssertSqlSafe(explain_sql)).fetch_one(&site.app.platform.db).await.unwrap();
    assert!(
        (20_000..25_000).contains(&get_max_estimated_rows(&plan[0]["Plan"])),
        "expected a maximum row estimate in 20000..25000, got plan {plan:#}"
    );
}
