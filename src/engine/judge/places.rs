//! Tells by their quotes whether two findings point at the same code.

use super::whitespace::squeezed;
use crate::engine::Finding;

/// Whether two findings surely point at different lines. A line's number can change between rounds, and its text not.
pub fn is_about_other_code(a: &Finding, b: &Finding) -> bool {
    match (&a.quote, &b.quote) {
        _ if a.file != b.file => true,
        (Some(a), Some(b)) => !quotes_overlap(a, b),
        _ => false,
    }
}

pub fn quotes_overlap(a: &str, b: &str) -> bool {
    let says_something = |line: &String| line.chars().filter(|c| c.is_alphanumeric()).count() >= 4;
    let whole_a = squeezed(a);
    let whole_b = squeezed(b);
    whole_a.contains(&whole_b)
        || whole_b.contains(&whole_a)
        || a.lines()
            .map(squeezed)
            .filter(says_something)
            .any(|line| whole_b.contains(&line))
}
