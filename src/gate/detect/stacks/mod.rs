//! Each stack's plain commands and its set-up, for where the project names none of its own.

mod native;
mod node;
mod others;
mod python;
mod python_setup;

pub use self::node::{manager as node_manager, workspace_above};
pub use self::python::runner as python_runner;
use super::candidate::Candidate;
use super::ci::Ci;
use super::commands::Reading;
use super::packages::{Package, Stack};
use super::tree::Tree;
use crate::config::CheckSpec;

/// The first of the stack's usual ways to run the tests that does no harm here. It may reach
/// programs that we do not know, as the project's own test programs are.
pub fn test(tree: &Tree<'_>, package: &Package<'_>, ci: &Ci) -> Option<Candidate> {
    let folder = package.folder;
    let commands = match package.stack {
        Stack::Python => python::tests(tree, folder, ci),
        Stack::Node => node::tests(tree, folder),
        Stack::Native => native::tests(tree),
        Stack::Ruby => others::ruby_tests(tree, folder),
        _ => others::test(tree, package).into_iter().collect(),
    };
    let read = |command| Candidate::read(tree, folder, command);
    let mut test = commands
        .into_iter()
        .map(read)
        .find(Candidate::may_be_test)?;
    test.reading.python_installs.clone_from(&ci.python_installs);
    if package.stack == Stack::Node {
        test.build = ci.builds.get(folder).cloned();
    }
    Some(test)
}

pub fn lints(tree: &Tree<'_>, package: &Package<'_>) -> Vec<Candidate> {
    match package.stack {
        Stack::Python => python::lints(tree, package.folder),
        Stack::Node => node::lints(tree, package.folder),
        _ => others::lints(tree, package),
    }
}

/// Whether the set-up will install every linter that the command needs.
pub fn installs_linters(tree: &Tree<'_>, reading: &Reading) -> bool {
    reading
        .verifiers
        .iter()
        .all(|verifier| others::declares(tree, &verifier.folder, verifier.stack, &verifier.tool))
}

/// What installs the package's dependencies, for checks that were read as `readings`.
/// cargo, go, Maven, Gradle, dotnet and swift fetch for themselves.
pub fn setup(tree: &Tree<'_>, package: &Package<'_>, readings: &[&Reading]) -> Option<String> {
    let folder = package.folder;
    let (folder, command) = match package.stack {
        Stack::Python => (folder, python_setup::command(tree, folder, readings)),
        Stack::Node => node::setup(tree, folder)?,
        Stack::Ruby => (folder, others::ruby_setup(tree, folder)),
        Stack::Php => (folder, "composer install --no-interaction".into()),
        Stack::Elixir => (folder, "mix deps.get".into()),
        _ => return None,
    };
    if folder.is_empty() {
        return Some(command);
    }
    let mut install = CheckSpec::new("install", command);
    install.folder = Some(folder.into());
    Some(install.as_shell())
}
