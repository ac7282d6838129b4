//! The OpenAPI document, generated from the handlers' annotations.

use std::sync::LazyLock;

use axum::http::HeaderMap;
use axum::response::Response;
use isocountry::CountryCode;
use serde_json::{Value, json};
use utoipa::openapi::path::{Operation, ParameterIn};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{Content, InfoBuilder, OpenApi, Ref, RefOr, ResponseBuilder};

use super::{JSON, allow_any_origin};
use crate::catalog::SortOrder;
use crate::web::cache::{CachePolicy, CachedResponse};

pub static OPENAPI_DOCUMENT: LazyLock<Value> = LazyLock::new(|| {
    let mut document = json!(build_document());
    let filters = document["paths"]["/api/v1/servers"]["get"]["parameters"].as_array_mut();
    filters.into_iter().flatten().for_each(constrain_filter_schema);
    document
});

pub async fn serve_document(headers: HeaderMap) -> Response {
    static CACHED_RESPONSE: LazyLock<CachedResponse> =
        LazyLock::new(|| CachedResponse::new(JSON, OPENAPI_DOCUMENT.to_string()));
    allow_any_origin(CACHED_RESPONSE.build_response(&headers, CachePolicy::Revalidate)).await
}

fn build_document() -> OpenApi {
    let mut document = super::build_v1_router().into_openapi();
    let description = "Listings, votes and top voters. Errors are RFC 9457 problem details.";
    document.info = InfoBuilder::new().title("Votestone").version("1").description(Some(description)).build();
    let bearer_scheme =
        HttpBuilder::new().scheme(HttpAuthScheme::Bearer).description(Some("A listing's API key, from its dashboard"));
    document.components.get_or_insert_default().add_security_scheme("key", SecurityScheme::Http(bearer_scheme.build()));
    for item in document.paths.paths.values_mut() {
        item.get.iter_mut().chain(&mut item.post).for_each(add_shared_errors);
    }
    document
}

/// Sets the schema of one list filter. Filters are deserialised as strings, so their Rust types do not give the
/// accepted values. An empty value is equivalent to an absent one.
fn constrain_filter_schema(filter: &mut Value) {
    filter["allowEmptyValue"] = true.into();
    filter["schema"] = match filter["name"].as_str() {
        Some("q") => json!({ "type": "string", "maxLength": 200 }),
        Some("order") => json!({ "type": "string", "enum": SortOrder::ALL.map(SortOrder::as_str) }),
        Some("edition") => json!({ "type": "string", "enum": ["java", "bedrock"] }),
        Some("version") => json!({ "type": "string", "pattern": r"^(1|2[6-9]|3[0-5])\.[0-9]{1,2}(\.[0-9]+)?$" }),
        Some("country") => {
            let country_codes: Vec<_> = CountryCode::iter().map(CountryCode::alpha2).collect();
            json!({ "type": "string", "pattern": format!("^({})$", country_codes.join("|")) })
        }
        Some("page") => json!({ "type": "integer", "format": "int64", "minimum": 1, "maximum": u32::MAX }),
        _ => return,
    };
}

/// Adds the error responses produced by extractors, rate limits and the middleware, unless `operation` already
/// documents that status.
fn add_shared_errors(operation: &mut Operation) {
    let has_parameter_in = |location: ParameterIn| {
        let mut parameters = operation.parameters.iter().flatten();
        parameters.any(|parameter| matches!(parameter, RefOr::T(parameter) if parameter.parameter_in == location))
    };
    let (has_path, has_query, has_body) =
        (has_parameter_in(ParameterIn::Path), has_parameter_in(ParameterIn::Query), operation.request_body.is_some());
    let errors = [
        (has_path || has_query || has_body, "400", "The request is malformed"),
        (has_path, "404", "There is no such listing or vote"),
        (has_body, "413", "The body is too large"),
        (has_body, "415", "The body does not have a JSON content type"),
        (true, "429", "Too many requests; wait for `Retry-After` seconds"),
        (true, "500", "Internal server error"),
        (true, "503", "The site is too busy, or cannot reach its database"),
    ];
    for (_, status, description) in errors.into_iter().filter(|(applies, ..)| *applies) {
        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new().description(description).content("application/problem+json", problem);
        operation.responses.responses.entry(status.into()).or_insert(response.build().into());
    }
}
