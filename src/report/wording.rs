//! Numbers and names as a reader sees them.

use spillover_analysis::{POOLED_ARM, Stratum, list_all};
pub(crate) use spillover_analysis::{count, place, thousands};

/// Stands in a cell that has no value.
pub(crate) const MISSING: &str = "–";
pub(crate) const MINUS: char = '−';

/// Three significant digits, and never fewer than the whole number.
pub(crate) fn number(value: f64) -> String {
    match value.abs() {
        // What is left of a difference between equal sums.
        ..1e-12 => "0".to_owned(),
        1e-4..1e9 => fixed(value, (2.0 - value.abs().log10().floor()).max(0.0) as usize),
        _ => format!("{value:.2e}").replace('-', &MINUS.to_string()),
    }
}

pub(crate) fn fixed(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    let is_zero = digits.bytes().all(|byte| matches!(byte, b'0' | b'.'));
    if value < 0.0 && !is_zero {
        format!("{MINUS}{digits}")
    } else {
        digits
    }
}

pub(crate) fn two_places(value: Option<f64>) -> Option<String> {
    value.map(|value| fixed(value, 2))
}

pub(crate) fn signed(value: f64) -> String {
    let text = number(value);
    if value > 0.0 && text != "0" {
        format!("+{text}")
    } else {
        text
    }
}

pub(crate) fn interval(low: Option<f64>, high: Option<f64>) -> Option<String> {
    Some(format!("[{}, {}]", number(low?), number(high?)))
}

pub(crate) fn percent(share: f64) -> String {
    format!("{}%", fixed(100.0 * share, 0))
}

pub(crate) fn p_value(p: f64) -> String {
    if p < 0.001 {
        "<0.001".to_owned()
    } else {
        fixed(p, 3)
    }
}

pub(crate) fn or_missing(text: Option<String>) -> String {
    text.unwrap_or_else(|| MISSING.to_owned())
}

/// "a, b and c".
pub(crate) fn list(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    list_all(&names)
}

/// "wording stated, n_distractors 3".
pub(crate) fn levels(stratum: &Stratum) -> String {
    let levels = stratum
        .iter()
        .map(|(factor, level)| format!("{factor} {level}"));
    levels.collect::<Vec<_>>().join(", ")
}

pub(crate) fn arm(name: &str) -> &str {
    if name == POOLED_ARM {
        "all tactics pooled"
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_no_false_sign() {
        let shown = [0.012345, -1.5, 12345.6, -1e-15, 2.5e-7, 3e12].map(number);
        assert_eq!(
            shown,
            ["0.0123", "−1.50", "12346", "0", "2.50e−7", "3.00e12"]
        );
        assert_eq!(fixed(-0.004, 2), "0.00");
        assert_eq!(count(1_002_003, "trial"), "1,002,003 trials");
    }
}
