//! Validation and normalisation of player names.

use votestone::minecraft::names::{Edition, NameError, NameRules, PlayerName, parse_prefix};

const BEDROCK: Option<Edition> = Some(Edition::Bedrock);

fn build_floodgate_rules(prefix: &str) -> NameRules {
    NameRules::Floodgate { prefix: prefix.to_owned(), keep_spaces: false }
}

fn normalize_name(rules: &NameRules, input: &str, edition: Option<Edition>) -> Result<String, NameError> {
    rules.parse_name(input, edition).map(|name| name.as_str().to_owned())
}

#[test]
fn java_name_preserves_case_with_case_insensitive_key() {
    let name = NameRules::Java.parse_name(" Notch_2\n", None).unwrap();
    assert_eq!((name.as_str(), name.to_key().as_str()), ("Notch_2", "notch_2"));
    assert_eq!(normalize_name(&NameRules::Java, "x", None).unwrap(), "x");
    assert_eq!(normalize_name(&NameRules::Java, "  ", None), Err(NameError::Empty));
    for input in ["MRC 66", "AAAAAAAAAAAAAAAAA", ".Steve"] {
        assert_eq!(normalize_name(&NameRules::Java, input, None), Err(NameError::InvalidJavaName), "{input}");
    }
}

#[test]
fn command_metacharacters_are_rejected_under_all_rules() {
    for input in ["@a", "a;op b", "a\nb", "a\0", "a\"b", "%player%", "Nötch", "*", ".", "a/b", "§cA"] {
        for rules in [
            NameRules::Java,
            NameRules::Bedrock,
            build_floodgate_rules("."),
            build_floodgate_rules("*"),
            build_floodgate_rules(""),
        ] {
            for edition in [None, Some(Edition::Java), BEDROCK] {
                assert!(rules.parse_name(input, edition).is_err(), "{input:?} under {rules:?}");
            }
        }
        assert_eq!(PlayerName::parse_verbatim(input), None, "{input:?}");
    }
}

#[test]
fn floodgate_name_variants_normalize_to_same_name() {
    let inputs = [
        ("Cool Guy 42", BEDROCK),
        ("Cool  Guy 42 ", BEDROCK),
        ("Cool_Guy_42", BEDROCK),
        (".Cool_Guy_42", BEDROCK),
        (".Cool Guy 42", None),
        (".Cool_Guy_42", Some(Edition::Java)),
    ];
    for (input, edition) in inputs {
        assert_eq!(normalize_name(&build_floodgate_rules("."), input, edition).unwrap(), ".Cool_Guy_42", "{input}");
    }
}

#[test]
fn prefixed_gamertag_truncates_to_16_and_round_trips() {
    for (gamertag, expected) in [("Abcdefghijklmno", "BE_Abcdefghijklm"), ("Abcdefghijkl no", "BE_Abcdefghijkl_")] {
        assert_eq!(normalize_name(&build_floodgate_rules("BE_"), gamertag, BEDROCK).unwrap(), expected);
        assert_eq!(normalize_name(&build_floodgate_rules("BE_"), expected, BEDROCK).unwrap(), expected);
    }
}

#[test]
fn floodgate_defaults_to_java_and_spaces_require_bedrock_edition() {
    assert_eq!(normalize_name(&build_floodgate_rules("."), "Steve", None).unwrap(), "Steve");
    for prefix in [".", ""] {
        assert_eq!(
            normalize_name(&build_floodgate_rules(prefix), "Cool Guy", None),
            Err(NameError::BedrockEditionRequired)
        );
    }
    assert_eq!(normalize_name(&build_floodgate_rules(""), "Cool Guy", BEDROCK).unwrap(), "Cool_Guy");
}

#[test]
fn bedrock_rules_preserve_gamertag() {
    let name = NameRules::Bedrock.parse_name("Cool Guy 42", None).unwrap();
    assert_eq!((name.as_str(), name.to_key().as_str()), ("Cool Guy 42", "cool guy 42"));
    assert_eq!(normalize_name(&NameRules::Bedrock, "Abcdefghijklmnop", None), Err(NameError::InvalidGamertag));
}

#[test]
fn prefix_must_be_short_and_safe() {
    for (input, expected) in [(" . ", "."), ("\"*\"", "*"), ("BE_", "BE_"), ("B", "B"), ("[BE]", "[BE]"), ("", "")] {
        assert_eq!(parse_prefix(input).unwrap(), expected);
    }
    for input in ["@", "@a[", ". .", "BE;", "................", "/", "§"] {
        assert_eq!(parse_prefix(input), Err(NameError::InvalidPrefix), "{input}");
    }
}
