//! Prepares each fixed statement that sqlx's macros cannot check, against the migrated schema.
//!
//! These are the statements that are composed with `concat!`, shared with a benchmark, or run with
//! `.persistent(false)`. The test finds them in the source: the first argument of each `sqlx::query*` function call,
//! and each constant whose name ends in `_SQL`.

use std::collections::HashMap;

use proc_macro2::{Delimiter, TokenTree};
use sqlx::{AssertSqlSafe, Executor, SqlSafeStr};

use super::{SourceFile, parse_string_literal, read_source_files, strip_token_prefix, visit_tokens};
use crate::support::site::TestSite;

const STATEMENT_KEYWORDS: [&str; 5] = ["select", "insert", "update", "delete", "with"];

/// The expression of each `&str` constant and each parameterless macro, by name.
type Definitions = HashMap<String, Vec<TokenTree>>;

fn take_until(tokens: &[TokenTree], separator: &str) -> Vec<TokenTree> {
    tokens.iter().take_while(|token| token.to_string() != separator).cloned().collect()
}

fn get_group_tokens(token: &TokenTree) -> Option<Vec<TokenTree>> {
    let TokenTree::Group(group) = token else { return None };
    Some(group.stream().into_iter().collect())
}

fn collect_definitions(files: &[SourceFile]) -> Definitions {
    let mut definitions = Definitions::new();
    for file in files {
        visit_tokens(&file.tokens, &mut |tokens| {
            if let Some([name, rest @ ..]) = strip_token_prefix(tokens, &["const"])
                && let Some(expression) = strip_token_prefix(rest, &[":", "&", "str", "="])
            {
                let name = name.to_string();
                let is_duplicate = definitions.insert(name.clone(), take_until(expression, ";")).is_some();
                assert!(!is_duplicate || !name.ends_with("_SQL"), "the constant {name} is defined twice");
            } else if let Some([name, rules, ..]) = strip_token_prefix(tokens, &["macro_rules", "!"]) {
                let body = get_group_tokens(rules).and_then(|rule| get_group_tokens(rule.get(3)?));
                definitions.insert(name.to_string(), body.unwrap_or_default());
            }
        });
    }
    definitions
}

/// Evaluates a string literal, a constant, a parameterless macro, or a `concat!` of those.
fn evaluate_string(expression: &[TokenTree], definitions: &Definitions) -> Option<String> {
    match expression {
        [literal @ TokenTree::Literal(_)] => parse_string_literal(literal),
        [TokenTree::Ident(name), _, arguments] if name == "concat" => {
            let arguments = get_group_tokens(arguments)?;
            let parts = arguments.split(|token| token.to_string() == ",").filter(|part| !part.is_empty());
            parts.map(|part| evaluate_string(part, definitions)).collect()
        }
        [TokenTree::Ident(name)] | [TokenTree::Ident(name), TokenTree::Punct(_), TokenTree::Group(_)] => {
            evaluate_string(definitions.get(&name.to_string())?, definitions)
        }
        _ => None,
    }
}

/// Returns the SQL expression of each call to `sqlx::query`, `query_as` or `query_scalar`, with its file.
fn collect_query_arguments(files: &[SourceFile]) -> Vec<(String, Vec<TokenTree>)> {
    let mut arguments = Vec::new();
    for file in files {
        visit_tokens(&file.tokens, &mut |tokens| {
            let Some([function, rest @ ..]) = strip_token_prefix(tokens, &["sqlx", ":", ":"]) else { return };
            let is_query_function = ["query", "query_as", "query_scalar"].contains(&function.to_string().as_str());
            let is_call = |token: &&TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis);
            let call = match strip_token_prefix(rest, &[":", ":", "<"]) {
                Some(generics) => generics
                    .windows(2)
                    .find(|pair| pair[0].to_string() == ">" && is_call(&&pair[1]))
                    .map(|pair| &pair[1]),
                None => rest.first().filter(is_call),
            };
            if is_query_function && let Some(call) = call.and_then(get_group_tokens) {
                arguments.push((file.path.display().to_string(), take_until(&call, ",")));
            }
        });
    }
    arguments
}

#[tokio::test]
async fn unchecked_statements_prepare() {
    let site = TestSite::start().await;
    let (statements, mut errors) = {
        let files = read_source_files();
        let definitions = collect_definitions(&files);
        let constants = definitions.iter().filter(|(name, _)| name.ends_with("_SQL"));
        let constants = constants.map(|(name, expression)| (name.clone(), expression.clone()));
        let (mut statements, mut errors) = (Vec::new(), Vec::new());
        for (origin, expression) in collect_query_arguments(&files).into_iter().chain(constants) {
            match (evaluate_string(&expression, &definitions), expression[0].to_string().as_str()) {
                (Some(sql), _) => statements.push((origin, sql)),
                // Text that is built at run time, or a parameter that is given a `_SQL` constant.
                (None, "AssertSqlSafe" | "sql") => {}
                (None, token) => errors.push(format!("{origin}: cannot evaluate the SQL that starts with `{token}`")),
            }
        }
        statements.retain(|(_, sql)| STATEMENT_KEYWORDS.iter().any(|keyword| sql.trim_start().starts_with(keyword)));
        (statements, errors)
    };
    assert!(statements.len() > 20, "found only {} statements", statements.len());
    for (origin, sql) in statements {
        if let Err(error) = site.app.platform.db.prepare(AssertSqlSafe(sql.as_str()).into_sql_str()).await {
            errors.push(format!("{origin}: {error} in: {:.80}", sql.trim_start()));
        }
    }
    assert!(errors.is_empty(), "{errors:#?}");
}
