//! Parses non-negative integers in the number formats of spreadsheets.

use unicode_normalization::UnicodeNormalization;

const MAX_COUNT: i64 = 999_999_999_999;
const GROUP_SEPARATORS: [char; 5] = [',', '.', ' ', '\'', '’'];

/// Parses a count in `0..=MAX_COUNT`. Counts are integers, so the separator in `1.234` or `1,234` is a thousands
/// separator.
pub fn parse_count(input: &str) -> Result<i64, String> {
    // NFKC maps full-width digits and Unicode spaces to ASCII.
    let input = &input.nfkc().collect::<String>();
    if let Some((mantissa, exponent)) = input.split_once("E+").or_else(|| input.split_once("e+")) {
        return match mantissa.split_once(['.', ',']).unwrap_or((mantissa, "")) {
            (integer_part, decimals) if exponent.parse() == Ok(decimals.len()) => {
                parse_count(&format!("{integer_part}{decimals}"))
            }
            _ => Err("A spreadsheet may have rounded that. Format the column as plain numbers, and save again.".into()),
        };
    }
    if input.strip_suffix(".000").is_some_and(|integer_part| integer_part.len() <= 3 && !integer_part.starts_with('0'))
    {
        return Err("That may be thousands or a number with decimals. Write it in digits alone, such as 12000.".into());
    }
    let integer_part = match input.rsplit_once(['.', ',']) {
        Some((integer_part, "0" | "00")) => integer_part,
        _ => input,
    };
    let groups: Vec<_> = integer_part.split(GROUP_SEPARATORS).collect();
    let has_valid_grouping = match groups.as_slice() {
        // Indian grouping has two digits per group above the thousands.
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && middle.iter().all(|group| (2..=3).contains(&group.len()))
                && last.len() == 3
                && integer_part
                    .matches(GROUP_SEPARATORS)
                    .all(|separator| integer_part[first.len()..].starts_with(separator))
        }
        _ => true,
    };
    let count = groups.concat().parse().ok().filter(|count| has_valid_grouping && (0..=MAX_COUNT).contains(count));
    count.ok_or_else(|| "Enter a whole number from 0 up, of at most 12 digits, such as 1234.".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_digit_groupings_parse_to_same_count() {
        for input in ["1234567", "1,234,567", "1.234.567", "1\u{a0}234\u{a0}567", "1'234'567", "12,34,567"] {
            assert_eq!(parse_count(input), Ok(1_234_567), "input {input:?}");
        }
        for input in ["1234.0", "1,234.00", "1.234,00", "1.234", "+1234", "1.234E+03", "１２３４"] {
            assert_eq!(parse_count(input), Ok(1234), "input {input:?}");
        }
    }

    #[test]
    fn ambiguous_or_non_integer_input_is_rejected() {
        for input in ["12.000", "1.5", "1,23", "0.123", "1,234.567", "-3", "1.2E+6", "12k", "1234,567", "1e99", ","] {
            assert!(parse_count(input).is_err(), "input {input:?}");
        }
    }
}
