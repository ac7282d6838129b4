//! Schema introspection. Tables are read from the Postgres catalogue, so no hard-coded list can become outdated.

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use crate::platform::db::MIGRATOR;

#[derive(Debug, Serialize, Deserialize, sqlx::FromRow)]
pub struct TableSchema {
    pub name: String,
    pub columns: Vec<String>,
}

impl TableSchema {
    pub fn format_quoted_name(&self) -> String {
        quote_identifier(&self.name)
    }

    /// Returns `"table" ("column", ...)`, as used in a `COPY` statement.
    pub fn format_copy_target(&self) -> String {
        let columns: Vec<_> = self.columns.iter().map(|column| quote_identifier(column)).collect();
        format!("{} ({})", self.format_quoted_name(), columns.join(", "))
    }
}

fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Returns every table that does not belong to an extension. Omits generated columns, and `xid8` columns, whose
/// transaction ids are invalid in another cluster.
pub async fn list_tables(db: &mut PgConnection) -> sqlx::Result<Vec<TableSchema>> {
    sqlx::query_as(
        "select relname::text as name, array(
             select attname::text from pg_attribute
             where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
               and atttypid <> 'xid8'::regtype
             order by attnum
         ) as columns
         from pg_class c
         where relnamespace = to_regnamespace(quote_ident(current_schema())) and relkind = 'r'
           and not exists (select from pg_depend where classid = c.tableoid and objid = c.oid and deptype = 'e')
         order by relname",
    )
    .fetch_all(db)
    .await
}

/// Returns the version of the last applied migration, or 0 if there is none.
pub async fn get_schema_version(db: &mut PgConnection) -> sqlx::Result<i64> {
    if !sqlx::query_scalar("select to_regclass($1) is not null").bind(&*MIGRATOR.table_name).fetch_one(&mut *db).await?
    {
        return Ok(0);
    }
    sqlx::query_scalar("select coalesce(max(version), 0) from _sqlx_migrations").fetch_one(db).await
}

/// Fails if this binary does not contain migration `version`. `source_name` is "backup" or "database", for the error
/// message.
pub fn check_version_supported(version: i64, source_name: &str) -> anyhow::Result<()> {
    ensure!(
        version == 0 || MIGRATOR.version_exists(version),
        "this {source_name} was written by a newer Votestone (it has migration {version}). Run that version or a later one"
    );
    Ok(())
}
