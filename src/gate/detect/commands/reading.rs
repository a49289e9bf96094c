//! What was learnt by reading a command.

use std::collections::BTreeSet;

use crate::gate::detect::detection::Kind;
use crate::gate::detect::packages::{Package, Stack};

/// From best to worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clarity {
    /// Every program that it reaches is known to be good.
    #[default]
    Understood,
    /// Nothing in it looks harmful, but it reaches a program that we do not know.
    Unclear,
    /// It does harm, or calls a recipe that cannot be read.
    Refused,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Verifier {
    pub folder: String,
    pub stack: Stack,
    pub kind: Kind,
    pub tool: String,
}

#[derive(Debug, Clone, Default)]
pub struct Reading {
    pub clarity: Clarity,
    pub verifiers: BTreeSet<Verifier>,
    /// The Python packages that must be installed for it.
    pub python_tools: BTreeSet<&'static str>,
    /// The arguments of each Python installer that it calls.
    pub python_installs: Vec<Vec<String>>,
    /// Whether it watches for changes unless `CI` is set.
    pub needs_ci_variable: bool,
}

impl Reading {
    pub fn doubt(&mut self, clarity: Clarity) {
        self.clarity = self.clarity.max(clarity);
    }

    /// A command that both tests and lints counts as a test.
    pub fn kind(&self) -> Option<Kind> {
        self.verifiers.iter().map(|verifier| verifier.kind).min()
    }

    pub fn covers(&self, package: &Package<'_>, kind: Kind) -> bool {
        self.verifiers.iter().any(|verifier| {
            verifier.folder == package.folder
                && verifier.stack == package.stack
                && verifier.kind == kind
        })
    }
}
