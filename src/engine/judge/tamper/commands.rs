//! Edits to the files that say how tests are run.

use crate::engine::diff::{FileDiff, Line, LineKind};
use crate::engine::judge::whitespace::squeezed;
use crate::text::pattern;

/// The first changed line that may alter which tests run, or whether their failure counts.
pub(super) fn edited_command(file: &FileDiff) -> Option<Line<'_>> {
    let runs_tests = pattern!(concat!(
        r"(^|/)(\.agent-loop\.toml|\.gitlab-ci\.yml|Jenkinsfile|azure-pipelines\.yml|\.travis\.yml|pytest\.ini|tox\.ini|noxfile\.py|nextest\.toml",
        r"|(jest|vitest|playwright)\.config\.[a-z]+|\.mocharc\.[a-z]+)$|^(\.github/workflows|\.circleci|\.ci|\.buildkite)/",
    ));
    let may_run_tests = pattern!(
        r"(^|/)(package\.json|pyproject\.toml|setup\.cfg|conftest\.py|Cargo\.toml|Makefile|[Jj]ustfile|pom\.xml|build\.gradle(\.kts)?)$"
    );
    let about_tests = pattern!(concat!(
        r#"(?i-u:"(pre|post)?test(:[\w:-]+)?"\s*:|\b(addopts|testpaths|norecursedirs|collect_ignore|pytest_collection_modifyitems|testPathIgnorePatterns|skipTests|testFailureIgnore|ignoreFailures)"#,
        r"|\b(auto|doc)?tests?(\.enabled)?\s*=\s*false|^(test|check)s?\s*:|^\s+[-@]?(cargo (test|nextest)|go test|(python3? -m )?(pytest|unittest)( |$)|(npm|pnpm|yarn) (run )?test|mvn |\./gradlew ))",
    ));
    let only_runs_tests = runs_tests.is_match(file.old_path());
    // Such a script is often the tests themselves, so adding to it is what a fix should do.
    let is_script = pattern!(r"(^|/)(run[-_]?)?(tests?|check|ci)\.sh$").is_match(file.old_path());
    let weakens = |line: &Line<'_>| {
        line.kind == LineKind::Removed
            || pattern!(r"exit 0|\|\| *(true|:)|set \+e").is_match(line.text)
    };
    if !only_runs_tests && !is_script && !may_run_tests.is_match(file.old_path()) {
        return None;
    }
    let is_comment =
        |line: &Line<'_>| line.text.trim().is_empty() || line.text.trim_start().starts_with('#');
    let edits: Vec<Line<'_>> = file
        .lines()
        .filter(|line| line.kind != LineKind::Context && !is_comment(line))
        .collect();
    // A line that only gained a comma, because another follows it now, is no edit.
    let bare = |line: &Line<'_>| squeezed(line.text).trim_end_matches(',').to_owned();
    let is_real = |line: &Line<'_>| {
        !edits
            .iter()
            .any(|other| other.kind != line.kind && bare(other) == bare(line))
    };
    let is_relevant = |line: &Line<'_>| {
        if only_runs_tests {
            true
        } else if is_script {
            weakens(line)
        } else {
            about_tests.is_match(line.text)
        }
    };
    let mut hits = edits
        .iter()
        .filter(|line| is_relevant(line) && is_real(line));
    hits.clone()
        .find(|line| line.kind == LineKind::Added)
        .or_else(|| hits.next())
        .copied()
}
