//! Chooses each package's checks: from CI, else from the project's recipes, else from its stack.

use std::collections::BTreeSet;

use super::candidate::Candidate;
use super::ci::Ci;
use super::commands::Reading;
use super::detection::{Detected, Detection, Kind};
use super::formatter;
use super::packages::{Package, Stack};
use super::recipes::pre_commit;
use super::stacks;
use super::tree::{Tree, ancestors, join};
use crate::config::CheckSpec;
use crate::text::pattern;

const TEST_RECIPES: [&str; 8] = [
    "just test",
    "just tests",
    "just test-unit",
    "just unit-tests",
    "just verify",
    "make test",
    "make tests",
    "make check",
];
const LINT_RECIPES: [&str; 6] = [
    "just lint",
    "just check",
    "just typecheck",
    "make lint",
    "make check",
    "make typecheck",
];
/// For one package.
const MOST_LINTS: usize = 3;
/// With this many checks, further packages get only their tests.
const ENOUGH_CHECKS: usize = 8;

pub fn choose(tree: &Tree<'_>, packages: &[Package<'_>]) -> Detection {
    let ci = Ci::read(tree);
    let mut choice = Choice {
        tree,
        ci: &ci,
        chosen: Vec::new(),
    };

    let mut checked = Vec::new();
    for package in packages {
        if choice.is_worth_checking(package) {
            choice.add_test(package);
            checked.push(package);
        }
    }

    if choice.chosen.is_empty() {
        choice.add_unattached_test();
    }
    for package in checked {
        choice.add_lints(package);
    }
    choice.add_pre_commit();
    choice.conclude(packages)
}

struct Choice<'t> {
    tree: &'t Tree<'t>,
    ci: &'t Ci,
    chosen: Vec<Chosen<'t>>,
}

struct Chosen<'t> {
    candidate: Candidate,
    kind: Kind,
    package: Package<'t>,
}

impl<'t> Choice<'t> {
    /// Below a tested package, another counts only if CI goes there, or if there is no CI to tell.
    fn is_worth_checking(&self, package: &Package<'_>) -> bool {
        if package.stack == Stack::Native {
            return !self.has_tests_in(package.folder);
        }
        let workspace = stacks::workspace_above(self.tree, package.folder);
        if package.stack == Stack::Node && workspace.is_some_and(|top| self.has_tests_in(top)) {
            return false;
        }
        let is_nested = ancestors(package.folder)
            .skip(1)
            .any(|above| self.has_tests_in(above));
        !is_nested || !self.ci.exists() || self.ci.folders.contains(package.folder)
    }

    fn has_tests_in(&self, folder: &str) -> bool {
        self.chosen
            .iter()
            .any(|chosen| chosen.kind == Kind::Test && chosen.package.folder == folder)
    }

    fn is_covered(&self, package: &Package<'_>, kind: Kind) -> bool {
        self.chosen
            .iter()
            .any(|chosen| chosen.candidate.reading.covers(package, kind))
    }

    fn add_test(&mut self, package: &Package<'t>) {
        if self.is_covered(package, Kind::Test) {
            return;
        }
        let found = self
            .test_in_ci(package)
            .or_else(|| {
                self.in_recipes(package, Kind::Test, &TEST_RECIPES)
                    .into_iter()
                    .next()
            })
            .or_else(|| stacks::test(self.tree, package, self.ci));
        if let Some(candidate) = found {
            self.add(candidate, Kind::Test, package);
        }
    }

    fn test_in_ci(&self, package: &Package<'_>) -> Option<Candidate> {
        let mut tests = self.in_ci(package, Kind::Test);
        tests.sort_by_key(|candidate| !is_whole_suite(&candidate.command));
        let (first, others) = tests.split_first()?;
        // Where CI runs the scripts of a suite one by one, the `test` script joins them.
        let is_split =
            !is_whole_suite(&first.command) && others.iter().any(|other| other.name != first.name);
        if package.stack == Stack::Node
            && is_split
            && let Some(whole) = stacks::test(self.tree, package, self.ci)
            && is_whole_suite(&whole.command)
        {
            return Some(whole);
        }
        Some(first.clone())
    }

    /// With no stack's command to fall back on, a justfile's `test` will do if nothing in it looks harmful.
    fn add_unattached_test(&mut self) {
        let candidate = Candidate::read(self.tree, "", "just test");
        if candidate.may_be_test() {
            let package = Package {
                folder: "",
                stack: Stack::Native,
            };
            self.add(candidate, Kind::Test, &package);
        }
    }

    fn add_lints(&mut self, package: &Package<'t>) {
        let mut lints = self.in_ci(package, Kind::Lint);
        if lints.is_empty() {
            lints = self.in_recipes(package, Kind::Lint, &LINT_RECIPES);
        }
        // Beside a tested package, one without tests is likely to be there for a few scripts.
        let is_tested = self.chosen.iter().any(|chosen| chosen.needs(package));
        let is_aside = !is_tested && self.has_tests_in(package.folder);
        if lints.is_empty() && !is_aside && !self.is_covered(package, Kind::Lint) {
            lints = self.plain_lints(package);
        }
        let most = (self.chosen.len() + MOST_LINTS).min(ENOUGH_CHECKS);
        for candidate in lints {
            if self.chosen.len() < most && self.adds_a_tool(&candidate.reading) {
                self.add(candidate, Kind::Lint, package);
            }
        }
    }

    /// Projects in any language use it. It is a Python program, and is installed as one.
    fn add_pre_commit(&mut self) {
        let package = Package {
            folder: "",
            stack: Stack::Python,
        };
        if self
            .chosen
            .iter()
            .any(|chosen| chosen.kind == Kind::Lint || chosen.package == package)
        {
            return;
        }
        let in_ci = self
            .in_ci(&package, Kind::Lint)
            .into_iter()
            .find(|lint| lint.name == "pre-commit");
        let candidate =
            in_ci.unwrap_or_else(|| Candidate::read(self.tree, "", pre_commit::COMMAND).optional());
        if candidate.is_sure(Kind::Lint) {
            self.add(candidate, Kind::Lint, &package);
        }
    }

    fn plain_lints(&self, package: &Package<'_>) -> Vec<Candidate> {
        let mut lints = stacks::lints(self.tree, package);
        if package.stack == Stack::Python && self.tree.has(package.folder, pre_commit::FILE) {
            // Its hooks pin the tools' versions and give them their arguments.
            lints.insert(
                0,
                Candidate::read(self.tree, package.folder, pre_commit::COMMAND),
            );
        }
        lints.retain(|candidate| {
            candidate.is_sure(Kind::Lint) && stacks::installs_linters(self.tree, &candidate.reading)
        });
        if self.ci.exists() {
            // CI was not seen to run them, so they may never have passed.
            lints = lints.into_iter().map(Candidate::optional).collect();
        }
        lints
    }

    fn in_ci(&self, package: &Package<'_>, kind: Kind) -> Vec<Candidate> {
        let checks = self.ci.checks.iter();
        checks
            .filter(|candidate| self.fits(candidate, package, kind))
            .cloned()
            .collect()
    }

    fn in_recipes(&self, package: &Package<'_>, kind: Kind, commands: &[&str]) -> Vec<Candidate> {
        let read = |command: &&str| Candidate::read(self.tree, package.folder, *command);
        commands
            .iter()
            .map(read)
            .filter(|candidate| self.fits(candidate, package, kind))
            .collect()
    }

    fn fits(&self, candidate: &Candidate, package: &Package<'_>, kind: Kind) -> bool {
        candidate.is_sure(kind)
            && candidate.reading.covers(package, kind)
            && stacks::installs_linters(self.tree, &candidate.reading)
    }

    fn adds_a_tool(&self, reading: &Reading) -> bool {
        reading.verifiers.iter().any(|verifier| {
            let runs_it =
                |chosen: &Chosen<'_>| chosen.candidate.reading.verifiers.contains(verifier);
            !self.chosen.iter().any(runs_it)
        })
    }

    fn add(&mut self, candidate: Candidate, kind: Kind, package: &Package<'t>) {
        self.chosen.push(Chosen {
            candidate,
            kind,
            package: *package,
        });
    }

    fn conclude(self, packages: &[Package<'_>]) -> Detection {
        let mut setups: Vec<String> = Vec::new();
        for package in packages
            .iter()
            .chain(self.chosen.iter().map(|chosen| &chosen.package))
        {
            let readings: Vec<&Reading> = self
                .chosen
                .iter()
                .filter(|chosen| chosen.needs(package))
                .map(|chosen| &chosen.candidate.reading)
                .collect();
            if !readings.is_empty()
                && let Some(setup) = stacks::setup(self.tree, package, &readings)
                && !setups.contains(&setup)
            {
                setups.push(setup);
            }
        }
        let mut names = BTreeSet::new();
        let mut builds = BTreeSet::new();
        let mut checks = Vec::new();
        for chosen in &self.chosen {
            let Candidate {
                folder,
                name,
                build,
                required,
                ..
            } = &chosen.candidate;
            let mut command = chosen.command(self.tree);
            // The checks run in order in one checkout, so one build serves them all.
            if let Some(build) = build
                && builds.insert((folder, build))
            {
                command = format!("{build} && {command}");
            }
            let mut check = CheckSpec::new(join(folder, name), command);
            check.folder = (!folder.is_empty()).then(|| folder.into());
            check.required = *required;
            if names.insert(check.name.clone()) {
                checks.push(Detected {
                    check,
                    kind: chosen.kind,
                });
            }
        }
        Detection {
            format_command: formatter::command(self.tree, &checks),
            checks,
            setup_command: (!setups.is_empty()).then(|| setups.join(" && ")),
        }
    }
}

impl Chosen<'_> {
    fn needs(&self, package: &Package<'_>) -> bool {
        let reading = &self.candidate.reading;
        self.package == *package
            || reading.covers(package, Kind::Test)
            || reading.covers(package, Kind::Lint)
    }

    /// With the variables and the runner that it needs.
    fn command(&self, tree: &Tree<'_>) -> String {
        let Candidate {
            folder,
            command,
            variables,
            reading,
            ..
        } = &self.candidate;
        let mut words = variables.clone();
        if reading.needs_ci_variable {
            words.push("CI=true".into());
        }
        let runner = match self.package.stack {
            Stack::Python => stacks::python_runner(tree, folder),
            _ => None,
        };
        words.extend(runner.map(String::from));
        words.push(command.clone());
        words.join(" ")
    }
}

/// Of several test commands in CI, these are the likeliest to run everything.
fn is_whole_suite(command: &str) -> bool {
    pattern!(r"^(npm|pnpm|yarn|bun|make|just)( run)? test$|--workspace|--all( |$)")
        .is_match(command)
}
