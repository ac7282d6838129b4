//! Game server icons, deduplicated by content hash.

use sqlx::PgExecutor;

use crate::platform::db::collect_column;
use crate::platform::keys::hash_image;

pub async fn find_icon(db: impl PgExecutor<'_>, hash: &str) -> sqlx::Result<Option<Vec<u8>>> {
    sqlx::query_scalar!("select png from icons where hash = $1", hash).fetch_optional(db).await
}

pub(super) async fn insert_icons(db: impl PgExecutor<'_>, pngs: &[&[u8]]) -> sqlx::Result<()> {
    sqlx::query!(
        "insert into icons (hash, png) select * from unnest($1::text[], $2::bytea[]) order by 1 on conflict do nothing",
        &collect_column(pngs, |png| hash_image(png)),
        pngs as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Deletes icons that are over an hour old and that no row of `statuses` references.
pub(super) async fn delete_unused_icons(db: impl PgExecutor<'_>) -> sqlx::Result<()> {
    sqlx::query!(
        "delete from icons where stored_at < now() - interval '1 hour'
         and not exists (select from statuses where icon_hash = hash)",
    )
    .execute(db)
    .await?;
    Ok(())
}
