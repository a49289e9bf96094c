//! Puts a fix on code that has changed since the fix began, and takes a fix back.

mod in_mirror;
mod in_repository;

pub use in_mirror::CommitSummary;
