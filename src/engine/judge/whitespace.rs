//! Compares code without regard to whitespace.

/// A line without its whitespace, which quoting and formatting change freely.
pub(super) fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}
