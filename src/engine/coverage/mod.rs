//! What a reviewer is shown of a change. Every changed file is read, named or excluded.

mod account;
mod bulk;
mod parts;

pub use account::{CoverageAccount, Sorted};
pub use bulk::{Bulk, Evidence, bulk, bulk_by_name, has_generated_header, looks_bundled};
pub use parts::{Part, split};
