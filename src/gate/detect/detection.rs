//! The checks and the set-up command that were found in a repository.

use crate::config::CheckSpec;

#[derive(Debug, Clone, Default)]
pub struct Detection {
    pub checks: Vec<Detected>,
    pub setup_command: Option<String>,
    pub format_command: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Detected {
    pub check: CheckSpec,
    pub kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Test,
    Lint,
}
