//! Serves the static files embedded in the binary, at content-hashed URLs.

use std::collections::HashMap;
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::HeaderMap;
use rust_embed::Embed;

use super::cache::{CachePolicy, CachedResponse};
use super::{HttpError, Result, Routes};

#[derive(Embed)]
#[folder = "static"]
struct EmbeddedFiles;

struct StaticAsset {
    url: String,
    response: CachedResponse,
}

/// Assets by name. The files in `css/` are concatenated in name order and served as `site.css`.
static ASSETS: LazyLock<HashMap<String, StaticAsset>> = LazyLock::new(|| {
    let mut names: Vec<_> = EmbeddedFiles::iter().collect();
    names.sort();
    let mut contents = HashMap::<String, (String, Vec<u8>)>::new();
    for (name, file) in names.iter().filter_map(|name| Some((name, EmbeddedFiles::get(name)?))) {
        let name = if name.starts_with("css/") { "site.css" } else { name };
        let create_entry = || (file.metadata.mimetype().to_owned(), Vec::new());
        contents.entry(name.to_owned()).or_insert_with(create_entry).1.extend_from_slice(&file.data);
    }
    let build_asset = |(name, (content_type, data)): (String, (String, Vec<u8>))| {
        let response = CachedResponse::new(&content_type, data);
        (name.clone(), StaticAsset { url: format!("/static/{}/{name}", response.hash()), response })
    };
    contents.into_iter().map(build_asset).collect()
});

pub fn build_routes() -> Routes {
    Routes::new().get("/static/{hash}/{*name}", serve_asset)
}

pub fn get_asset_url(name: &str) -> &'static str {
    &ASSETS.get(name).unwrap_or_else(|| panic!("a template references static/{name}, which does not exist")).url
}

/// During a rolling upgrade, `hash` may belong to another version. This version's file is then served with `no-cache`.
async fn serve_asset(Path((hash, name)): Path<(String, String)>, headers: HeaderMap) -> Result {
    let asset = ASSETS.get(&name).ok_or_else(HttpError::not_found)?;
    let cache_policy = if hash == asset.response.hash() { CachePolicy::Immutable } else { CachePolicy::Revalidate };
    Ok(asset.response.build_response(&headers, cache_policy))
}
