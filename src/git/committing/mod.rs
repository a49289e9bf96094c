//! From what a coder left in a checkout to a commit in the user's name.

mod commits;
mod hooks;
mod identity;
mod resume;
mod stage;

pub use commits::OwnCommit;
pub use hooks::HooksFolder;
pub use identity::Identity;
pub use stage::StagedFile;
