//! Floats as Go reads them.

/// Reads a decimal or hexadecimal float (`0x1p-10`), with `_` allowed between digits.
pub(super) fn parse_go_float(text: &str) -> Option<f64> {
    let pieces: Vec<&str> = text.split('_').collect();
    let joins_digits = |pair: &[&str]| {
        pair[0].ends_with(|c: char| c.is_ascii_hexdigit())
            && pair[1].starts_with(|c: char| c.is_ascii_hexdigit())
    };
    if !pieces.windows(2).all(joins_digits) {
        return None;
    }
    let text = pieces.concat().to_ascii_lowercase();
    let Some(hex) = text.trim_start_matches('+').strip_prefix("0x") else {
        return text.parse().ok();
    };
    let (mantissa, exponent) = hex.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u64::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = f64::from(exponent.parse::<i16>().ok()?) - 4.0 * fraction.len() as f64;
    // The power of two can be infinite, and zero times that would be NaN.
    Some(if digits == 0 {
        0.0
    } else {
        digits as f64 * exponent.exp2()
    })
}

#[cfg(test)]
mod tests {
    use super::parse_go_float;

    #[test]
    fn every_spelling_that_go_takes_is_read() {
        let spellings = [
            ("1e-3", 0.001),
            (".001", 0.001),
            ("1_0", 10.0),
            ("0X1.8p1", 3.0),
            ("0x0p2000", 0.0),
        ];
        for (text, value) in spellings {
            assert_eq!(parse_go_float(text), Some(value), "{text}");
        }
        assert_eq!(parse_go_float("0x1p-10"), Some(1.0 / 1024.0));
        for text in [
            "",
            "_1",
            "1__0",
            "1_",
            "0x1",
            "0xp1",
            "0.001abc",
            "0x1p99999",
            "é",
        ] {
            assert_eq!(parse_go_float(text), None, "{text}");
        }
    }
}
