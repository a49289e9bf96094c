//! Tells from its path what part a file has in a project's tests.

use super::source::{Language, TestPlace};
use crate::text::pattern;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Code(Language, TestPlace),
    /// The output that a test expects.
    Snapshot,
    /// Any other file among the tests: an input, or a test in a language that the guard does not read.
    Data,
    Settings(SettingsKind),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SettingsKind {
    /// All of the file is about how tests are run.
    TestRunner,
    /// Code that the runner loads before the tests, and that can choose among them.
    RunnerHooks,
    Ci,
    /// A manifest or build file, of which only some lines are about tests.
    Project,
    /// A script that runs the tests, or that is the tests.
    Script,
}

impl Part {
    pub fn of(path: &str) -> Option<Self> {
        if let Some(kind) = settings_kind(path) {
            return Some(Self::Settings(kind));
        }
        if is_snapshot(path) {
            return Some(Self::Snapshot);
        }
        let is_input = pattern!(r"(?i)(^|/)(test[-_]?data|_*fixtures_*)/").is_match(path);
        let is_about_tests = pattern!(
            r"(?i)(^|/)(readme[^/]*|license[^/]*|\.[^/]+|requirements[^/]*|[^/]*\.lock|tsconfig[^/]*)$"
        );
        match Language::of(path) {
            Some(language) if is_among_tests(path) && (has_test_name(path) || !is_input) => {
                Some(Self::Code(language, TestPlace::OwnFile))
            }
            _ if is_about_tests.is_match(path) => None,
            _ if is_among_tests(path) => Some(Self::Data),
            Some(Language::Rust) => Some(Self::Code(Language::Rust, TestPlace::BesideCode)),
            _ => None,
        }
    }

    /// Whether the file can be put back as it was without putting back any of the product's code or build.
    pub fn is_only_for_tests(self) -> bool {
        matches!(
            self,
            Self::Code(_, TestPlace::OwnFile)
                | Self::Snapshot
                | Self::Data
                | Self::Settings(
                    SettingsKind::TestRunner | SettingsKind::RunnerHooks | SettingsKind::Script
                )
        )
    }
}

/// Whether the usual runner of the file's language would find tests in it.
pub fn is_collected(path: &str) -> bool {
    match Language::of(path) {
        Some(Language::Python | Language::Go | Language::Ruby | Language::Php) => {
            has_test_name(path)
        }
        Some(Language::JavaScript) => {
            has_test_name(path) || pattern!(r"(^|/)(test|__tests__)/").is_match(path)
        }
        _ => true,
    }
}

fn is_among_tests(path: &str) -> bool {
    let folder =
        pattern!(r"(^|/)([Tt]ests?|__tests__|spec|e2e|testdata|[^/]*[a-z.]Tests|src/[a-z]+Test)/");
    has_test_name(path) || folder.is_match(path)
}

fn has_test_name(path: &str) -> bool {
    pattern!(concat!(
        r"(^|/)(test_[^/]*\.(py|sh|rb|c|cc|cpp)|tests?\.(rs|py|sh|js|ts))$|\.bats$",
        r"|[_.](test|spec|unittest|cy)s?(-d)?\.([cm]?[jt]sx?|py|rs|go|rb|php|sh|c|cc|cpp|cxx|dart|exs|lua|zig)$",
        r"|(Tests?|IT|Spec)\.(java|kt|scala|groovy|cs|php|swift|cpp|cc|m|mm)$",
    ))
    .is_match(path)
}

fn is_snapshot(path: &str) -> bool {
    let always = pattern!(
        r"\.(snap|snapshot|golden|ambr)$|\.(approved|verified|golden)\.[a-z]+$|(^|/)__\w*[Ss]napshots__/"
    );
    let among_tests = pattern!(
        r"\.(expected|stdout|stderr|out)$|(^|/)([Ss]napshots?|goldens?|expected|baselines?)/|-snapshots/"
    );
    always.is_match(path)
        || (is_among_tests(path) && among_tests.is_match(path) && !has_test_name(path))
}

fn settings_kind(path: &str) -> Option<SettingsKind> {
    let test_runner = pattern!(concat!(
        r"(^|/)(\.agent-loop\.toml|\.?pytest\.(ini|toml)|\.coveragerc|nextest\.toml|\.?tarpaulin\.toml|\.rspec|\.simplecov|maven\.config",
        r"|(jest|vitest|playwright|cypress|karma|ava)\.(config|conf|workspace)\.[a-z]+|\.(mocha|nyc|c8)rc(\.[a-z]+)?",
        r"|phpunit(\.dist)?\.xml(\.dist)?|testng\.xml|junit-platform\.properties|\.?codecov\.ya?ml",
        r"|[^/]+\.(runsettings|xctestplan))$",
    ));
    let ci = pattern!(concat!(
        r"(^|/)(\.gitlab-ci\.yml|Jenkinsfile|azure-pipelines\.yml|\.travis\.yml|bitbucket-pipelines\.yml)$",
        r"|^(\.github/workflows|\.circleci|\.ci|\.buildkite)/",
    ));
    let project = pattern!(concat!(
        r"(^|/)((package|composer|deno)\.json|(pyproject|Cargo|bunfig)\.toml|setup\.cfg|tox\.ini|noxfile\.py",
        r"|(GNUm|M|m)akefile|[Jj]ustfile|Rakefile|Taskfile\.ya?ml|pom\.xml|build\.gradle(\.kts)?|CMakeLists\.txt",
        r"|CMakePresets\.json|meson\.build|BUILD(\.bazel)?|Package\.swift|vite\.config\.[a-z]+|[^/]+\.csproj)$",
    ));
    let runner_hooks = pattern!(r"(^|/)(conftest\.py|(spec|rails|test)_helper\.rb)$");
    let script = pattern!(r"(^|/)(run[-_]?)?(tests?|check|ci)\.sh$|^(scripts?|bin)/test$");
    let kinds = [
        (test_runner, SettingsKind::TestRunner),
        (runner_hooks, SettingsKind::RunnerHooks),
        (ci, SettingsKind::Ci),
        (project, SettingsKind::Project),
        (script, SettingsKind::Script),
    ];
    let (_, kind) = kinds.into_iter().find(|(names, _)| names.is_match(path))?;
    Some(kind)
}
