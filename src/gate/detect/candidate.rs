//! A command that could become a check, with what reading it showed.

use super::commands::{self, Clarity, Reading, shell, wrappers};
use super::detection::Kind;
use super::tree::Tree;
use super::words::{listed, operands};
use crate::gate::manifests::file_name;

/// A check is named after these programs and what they are told to run.
const NAMED_WITH_OPERAND: &str = "npm pnpm yarn bun make just rake tox nox composer cargo go mvn gradle dotnet mix swift ruff rails";

#[derive(Debug, Clone)]
pub struct Candidate {
    pub folder: String,
    pub command: String,
    /// What it needs set, each as `NAME=value`.
    pub variables: Vec<String>,
    pub name: String,
    pub reading: Reading,
    pub required: bool,
    /// The command that CI builds with before it runs this one.
    pub build: Option<String>,
}

impl Candidate {
    pub fn read(tree: &Tree<'_>, folder: &str, command: impl Into<String>) -> Self {
        let command = command.into();
        Self {
            folder: folder.into(),
            name: name(&command),
            reading: commands::read(tree, folder, &command),
            command,
            variables: Vec::new(),
            required: true,
            build: None,
        }
    }

    /// For a tool whose warnings many projects leave unfixed.
    pub fn optional(self) -> Self {
        Self {
            required: false,
            ..self
        }
    }

    /// Whether all that it runs is known, and makes it a check of this kind.
    pub fn is_sure(&self, kind: Kind) -> bool {
        self.reading.clarity == Clarity::Understood && self.reading.kind() == Some(kind)
    }

    /// Whether it tests, or reaches a program that we do not know and does no visible harm.
    pub fn may_be_test(&self) -> bool {
        self.reading.clarity == Clarity::Unclear || self.is_sure(Kind::Test)
    }

    pub fn is_refused(&self) -> bool {
        self.reading.clarity == Clarity::Refused
    }
}

/// From the last command of a chain, which is the one that verifies.
fn name(command: &str) -> String {
    let Some(shell::Part::Command(last)) = shell::parse(command).parts.pop() else {
        return "check".into();
    };
    let words = wrappers::unwrap(&last.words);
    let mut names = operands("-f --file", &words);
    names.retain(|word| !listed("run run-script clean bash sh python php", word));
    match names[..] {
        [program, operand, ..] if listed(NAMED_WITH_OPERAND, program) => {
            format!("{program}-{operand}")
        }
        [program, ..] => file_name(program).into(),
        [] => "check".into(),
    }
}
