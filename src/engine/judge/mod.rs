//! Judgements that need the code. The driver supplies the text, and stores the result in a record.

pub mod anchor;
pub mod duplicate;
pub mod origin;
pub mod quote;
pub mod reversal;
pub mod tamper;
pub mod wording;

/// A line without its whitespace, which quoting and formatting change freely.
fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}
