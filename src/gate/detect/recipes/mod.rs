//! Reads the formats in which projects name their tasks. Each yields the shell that a task runs.

pub mod ini;
pub mod just;
pub mod make;
pub mod nox;
pub mod pre_commit;
pub mod rake;
mod recipe;
pub mod scripts;
pub mod tox;

pub use self::recipe::{OTHER_CODE, Recipe};
