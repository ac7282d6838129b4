//! SQL on a database that is given by its URL, with no site running.

use std::collections::BTreeMap;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use votestone::backup::schema;

pub async fn execute_sql(url: &str, statements: &str) {
    let mut db = PgConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut db).await.unwrap();
    db.close().await.unwrap();
}

/// Returns every row of every table as JSON text, without transaction ids and the migrations' timing columns.
pub async fn dump_tables(url: &str) -> BTreeMap<String, Vec<String>> {
    let mut db = PgConnection::connect(url).await.unwrap();
    let mut rows_by_table = BTreeMap::new();
    for table in schema::list_tables(&mut db).await.unwrap() {
        let select_sql = format!(
            "select (to_jsonb(t) - '{{updated_xid,installed_on,execution_time}}'::text[])::text from {} t order by 1",
            table.format_quoted_name()
        );
        rows_by_table
            .insert(table.name, sqlx::query_scalar(AssertSqlSafe(select_sql)).fetch_all(&mut db).await.unwrap());
    }
    db.close().await.unwrap();
    rows_by_table
}
