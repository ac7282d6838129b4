//! Selects the linked name that prefills a listing's vote form.

use crate::identities::{Identity, IdentityKind};
use crate::listings::ListingDetails;
use crate::minecraft::names::{Edition, NameRules, PlayerName};

pub struct VotePrefill {
    /// In the form that the listing's server uses, including any Floodgate prefix.
    pub name: PlayerName,
    /// The linked name, without a prefix: the form cannot tell a prefix such as `BE` from the start of a gamertag.
    username: String,
    edition: Option<Edition>,
}

impl VotePrefill {
    pub fn from_identities(identities: &[Identity], listing: &ListingDetails) -> Option<Self> {
        let rules = listing.get_name_rules();
        let preferred_kinds: &[IdentityKind] = match (&rules, listing.offline_mode && !listing.verified_only) {
            (NameRules::Bedrock, _) => &[IdentityKind::Bedrock],
            (NameRules::Java, true) => &[IdentityKind::Offline, IdentityKind::Premium],
            (NameRules::Java, false) => &[IdentityKind::Premium, IdentityKind::Offline],
            (NameRules::Floodgate { .. }, true) => {
                &[IdentityKind::Offline, IdentityKind::Premium, IdentityKind::Bedrock]
            }
            (NameRules::Floodgate { .. }, false) => {
                &[IdentityKind::Premium, IdentityKind::Bedrock, IdentityKind::Offline]
            }
        };
        let mut candidates =
            preferred_kinds.iter().flat_map(|kind| identities.iter().filter(|identity| identity.kind == *kind));
        candidates.find_map(|identity| {
            let edition = (identity.kind == IdentityKind::Bedrock).then_some(Edition::Bedrock);
            let username = identity.name.clone()?;
            Some(Self { name: rules.parse_name(&username, edition).ok()?, username, edition })
        })
    }
}

/// Returns the path of the listing's vote form, with `prefill` in the query string.
pub fn build_vote_link(slug: &str, prefill: Option<&VotePrefill>) -> String {
    let Some(VotePrefill { username, edition, .. }) = prefill else { return format!("/servers/{slug}/vote") };
    let parameters = [("username", Some(username.as_str())), ("edition", edition.map(|_| "bedrock"))];
    let query_string = serde_urlencoded::to_string(parameters).expect("string pairs always serialize");
    format!("/servers/{slug}/vote?{query_string}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefill_selects_identity_by_edition_and_offline_mode() {
        let identities =
            [(IdentityKind::Bedrock, "Big Tag"), (IdentityKind::Offline, "Cracked"), (IdentityKind::Premium, "Alex")];
        let identities = identities.map(|(kind, name)| {
            let name = Some(name.into());
            Identity { id: 0, kind, name, uuid: None, checked: false, verified: false, locked: false }
        });
        let build_link = |identities, listing: &ListingDetails| {
            build_vote_link("s", VotePrefill::from_identities(identities, listing).as_ref())
        };
        let java_listing = ListingDetails { java_address: Some("example.org".into()), ..ListingDetails::default() };
        let floodgate_listing = ListingDetails { bedrock_prefix: Some("+".into()), ..java_listing.clone() };

        assert_eq!(build_link(&identities, &java_listing), "/servers/s/vote?username=Alex");
        assert_eq!(
            build_link(&identities, &ListingDetails { offline_mode: true, ..java_listing.clone() }),
            "/servers/s/vote?username=Cracked"
        );
        assert_eq!(
            build_link(&identities, &ListingDetails::default()),
            "/servers/s/vote?username=Big+Tag&edition=bedrock"
        );
        assert_eq!(
            build_link(&identities[..2], &floodgate_listing),
            "/servers/s/vote?username=Big+Tag&edition=bedrock"
        );
        assert_eq!(build_link(&identities[..1], &java_listing), "/servers/s/vote");
    }
}
