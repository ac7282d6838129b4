//! Response headers for a file download.

use axum::http::header::{self, HeaderName};

/// Returns the headers of a file download. `file_name` is built from a slug, so it needs no escaping.
pub fn build_download_headers(content_type: &str, file_name: &str) -> [(HeaderName, String); 2] {
    [
        (header::CONTENT_TYPE, content_type.into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{file_name}\"")),
    ]
}
