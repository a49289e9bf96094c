//! The mechanical judgements in whole runs: duplicates, many items, and fixes that edit tests.

mod duplicates;
mod edited_tests;
mod many_items;
