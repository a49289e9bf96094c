//! Judgements that need the code. The driver supplies the text, and stores the result in a record.

pub mod anchor;
pub mod duplicate;
pub mod leftovers;
pub mod origin;
pub(super) mod places;
pub mod quote;
pub mod reversal;
pub(super) mod similarity;
pub mod tamper;
mod whitespace;
pub mod wording;
