//! Discord API client: the OAuth 2 authorization code flow, user lookup and avatars.

use std::io::Cursor;

use anyhow::{Context, ensure};
use image::{ImageFormat, ImageReader};
use reqwest::{RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use serde::Deserialize;

use crate::config::Settings;
use crate::platform::Platform;
use crate::platform::net::read_limited_body;

pub const CALLBACK_PATH: &str = "/signin/discord/callback";
const MAX_RESPONSE_BYTES: usize = 256 * 1024;
const AVATAR_SIZE_PIXELS: u32 = 128;

#[derive(Deserialize)]
pub struct OAuthTokens {
    access_token: String,
    pub refresh_token: Option<String>,
}

#[derive(Deserialize)]
pub struct DiscordUser {
    pub id: String,
    pub username: String,
    pub global_name: Option<String>,
    pub avatar: Option<String>,
}

pub enum OAuthGrant<'a> {
    AuthorizationCode(&'a str),
    RefreshToken(&'a str),
}

/// Returns Discord's authorization URL, or `None` if `discord_client_id` is not set.
pub fn build_authorize_url(settings: &Settings, state: &str) -> Option<String> {
    let query = serde_urlencoded::to_string([
        ("client_id", settings.accounts.discord_client_id.as_deref()?),
        ("redirect_uri", &settings.build_url(CALLBACK_PATH)),
        ("response_type", "code"),
        ("scope", "identify"),
        ("state", state),
    ])
    .expect("string pairs always serialise");
    Some(format!("{}/oauth2/authorize?{query}", settings.accounts.discord_url))
}

/// Exchanges `grant` for tokens. Returns `None` on HTTP 400, which means that the grant is already used or revoked.
pub async fn exchange_grant(platform: &Platform, grant: OAuthGrant<'_>) -> anyhow::Result<Option<OAuthTokens>> {
    let (settings, callback_url) = (&platform.settings.accounts, platform.settings.build_url(CALLBACK_PATH));
    let form = match grant {
        OAuthGrant::AuthorizationCode(code) => {
            vec![("grant_type", "authorization_code"), ("code", code), ("redirect_uri", &callback_url)]
        }
        OAuthGrant::RefreshToken(token) => vec![("grant_type", "refresh_token"), ("refresh_token", token)],
    };
    let client_id = settings.discord_client_id.as_ref().context("VOTESTONE_DISCORD_CLIENT_ID is not set")?;
    let request = platform.http.post(format!("{}/api/oauth2/token", settings.discord_url));
    let request =
        request.basic_auth(client_id, settings.discord_client_secret.as_ref().map(ExposeSecret::expose_secret));
    let response = request.form(&form).send().await?;
    if response.status() == StatusCode::BAD_REQUEST {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(&read_limited_body(response.error_for_status()?, MAX_RESPONSE_BYTES).await?)?))
}

pub async fn fetch_user(platform: &Platform, tokens: &OAuthTokens) -> anyhow::Result<DiscordUser> {
    let request = platform.http.get(format!("{}/api/users/@me", platform.settings.accounts.discord_url));
    Ok(serde_json::from_slice(&fetch_body(request.bearer_auth(&tokens.access_token)).await?)?)
}

/// Downloads the avatar and re-encodes it as PNG, so that no third-party bytes are served unchanged.
pub async fn fetch_avatar(platform: &Platform, user_id: &str, avatar_source: &str) -> anyhow::Result<Vec<u8>> {
    let cdn_url = &platform.settings.accounts.discord_cdn_url;
    let url = format!("{cdn_url}/avatars/{user_id}/{avatar_source}.png?size={AVATAR_SIZE_PIXELS}");
    let png = fetch_body(platform.http.get(url)).await?;
    let create_reader = || ImageReader::with_format(Cursor::new(&png), ImageFormat::Png);
    let (width, height) = create_reader().into_dimensions()?;
    ensure!(
        width.max(height) <= AVATAR_SIZE_PIXELS,
        "avatar is {width}x{height} pixels, expected at most {AVATAR_SIZE_PIXELS} per side"
    );
    let mut reencoded_png = Cursor::new(Vec::new());
    create_reader().decode()?.write_to(&mut reencoded_png, ImageFormat::Png)?;
    Ok(reencoded_png.into_inner())
}

async fn fetch_body(request: RequestBuilder) -> anyhow::Result<Vec<u8>> {
    Ok(read_limited_body(request.send().await?.error_for_status()?, MAX_RESPONSE_BYTES).await?)
}
