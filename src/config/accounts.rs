//! Settings for sign-in and Minecraft name verification.

use std::net::SocketAddr;

use secrecy::SecretString;

use super::parse_origin;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Accounts")]
pub struct AccountSettings {
    /// The id of a Discord application, whose redirect is PUBLIC_URL/signin/discord/callback
    #[arg(long, env = "VOTESTONE_DISCORD_CLIENT_ID", requires = "discord_client_secret", value_name = "ID")]
    pub discord_client_id: Option<String>,

    /// That application's secret
    #[arg(
        long,
        env = "VOTESTONE_DISCORD_CLIENT_SECRET",
        hide_env_values = true,
        requires = "discord_client_id",
        value_name = "SECRET"
    )]
    pub discord_client_secret: Option<SecretString>,

    /// Base URL for Discord sign-in
    #[arg(long, env = "VOTESTONE_DISCORD_URL", default_value = "https://discord.com", value_parser = parse_origin, value_name = "URL")]
    pub discord_url: String,

    /// Base URL for Discord avatars
    #[arg(long, env = "VOTESTONE_DISCORD_CDN_URL", default_value = "https://cdn.discordapp.com", value_parser = parse_origin, value_name = "URL")]
    pub discord_cdn_url: String,

    /// Open a Minecraft port that players join to verify their name, such as 0.0.0.0:25565
    #[arg(long, env = "VOTESTONE_VERIFY_LISTEN", value_name = "ADDRESS")]
    pub verify_listen: Option<SocketAddr>,

    /// What players type to join that port. Set it on nodes without one too [default: the public
    /// URL's host, with that port]
    #[arg(long, env = "VOTESTONE_VERIFY_ADDRESS", value_name = "HOST")]
    pub verify_address: Option<String>,

    /// Base URL of Mojang's API for names and UUIDs
    #[arg(long, env = "VOTESTONE_MOJANG_API_URL", default_value = "https://api.minecraftservices.com", value_parser = parse_origin, value_name = "URL")]
    pub mojang_api_url: String,

    /// Base URL of Mojang's session server, which authenticates a joining player
    #[arg(long, env = "VOTESTONE_MOJANG_SESSION_URL", default_value = "https://sessionserver.mojang.com", value_parser = parse_origin, value_name = "URL")]
    pub mojang_session_url: String,
}
