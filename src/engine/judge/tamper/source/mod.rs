//! Reads source code as far as the guard needs: into tokens, then statements, then tests and their assertions.
//!
//! No grammar is involved, so code that does not compile is read too, and one reader serves every language.

mod assertion;
mod language;
mod obstacle;
mod signs;
mod statement;
mod suite;
mod token;

pub use assertion::Assertion;
pub use language::Language;
pub use obstacle::{Obstacle, ObstacleKind};
pub use statement::Statement;
pub use suite::{Suite, Test, TestPlace, Value, ValueRole};
pub use token::{Token, TokenKind};
