//! Edits to the files that say which tests run, and whether their failure counts.

use std::collections::HashSet;

use super::data::of_run;
use super::paths::SettingsKind;
use super::weakening::{Kind, Weakening};
use crate::engine::diff::{Change, FileDiff, Line, LineKind};
use crate::engine::judge::whitespace::squeezed;
use crate::text::pattern;

/// The versions of a settings file. They are needed to tell which section a changed line is in.
pub struct Settings<'a> {
    pub kind: SettingsKind,
    pub file: &'a FileDiff,
    pub before: &'a str,
    pub after: &'a str,
}

impl Settings<'_> {
    pub fn weakenings(&self) -> Vec<Weakening> {
        let file = self.file;
        let before: Vec<&str> = self.before.lines().collect();
        let after: Vec<&str> = self.after.lines().collect();
        let headings_of = |(line, own_number): &(Line<'_>, u32)| match line.kind {
            LineKind::Added => headings(&after, *own_number),
            _ => headings(&before, *own_number),
        };
        let edits = real_edits(file, |edit| deselects(&headings_of(edit)));
        let mut weakenings = Vec::new();
        for run in edits.chunk_by(|(a, _), (b, _)| b.number <= a.number + 1) {
            let kind_of = |edit: &(Line<'_>, u32)| self.judge(&edit.0, &headings_of(edit));
            let Some(kind) = run.iter().filter_map(kind_of).min() else {
                continue;
            };
            let first = run
                .iter()
                .position(|edit| kind_of(edit) == Some(kind))
                .unwrap_or(0);
            // A long run would hide the line that matters.
            let shown = if run.len() > 4 {
                &run[first..=first]
            } else {
                run
            };
            let lines: Vec<Line<'_>> = shown.iter().map(|(line, _)| *line).collect();
            weakenings.push(of_run(kind, file, &lines));
        }
        weakenings
    }

    fn judge(&self, line: &Line<'_>, headings: &str) -> Option<Kind> {
        let in_context = format!("{headings}\n{}", line.text);
        if line.kind == LineKind::Removed {
            return self
                .matters(line.text, &in_context)
                .then_some(Kind::SettingsChanged);
        }
        if self.leaves_out_tests(line, &in_context) {
            return Some(Kind::TestsLeftOut);
        }
        // Any setting of a runner may be one that we do not know, and ours decide what the gate is.
        let is_ours = self.file.path.ends_with(".agent-loop.toml");
        let is_known_file = self.file.change != Change::Added || is_ours;
        (self.kind == SettingsKind::TestRunner && is_known_file).then_some(Kind::SettingsChanged)
    }

    /// Whether the tests may be run differently without this line.
    fn matters(&self, text: &str, in_context: &str) -> bool {
        match self.kind {
            SettingsKind::TestRunner | SettingsKind::Script => true,
            SettingsKind::Ci => {
                let is_trigger =
                    pattern!(r"^\s*(pull_request|merge_request)[a-z_]*:").is_match(text);
                runs_tests(text) || is_threshold(text) || (is_trigger && runs_tests(self.before))
            }
            SettingsKind::RunnerHooks => selects_tests(in_context),
            SettingsKind::Project => {
                is_about_tests(in_context)
                    && (runs_tests(text) || narrows(in_context) || is_threshold(in_context))
            }
        }
    }

    /// Whether an added line takes tests out of the run, or lets them fail.
    fn leaves_out_tests(&self, line: &Line<'_>, in_context: &str) -> bool {
        let text = line.text;
        match self.kind {
            SettingsKind::TestRunner => narrows(in_context),
            SettingsKind::RunnerHooks => selects_tests(in_context),
            _ if self.file.change == Change::Added => false,
            SettingsKind::Script => ignores_failure(text),
            SettingsKind::Project => is_about_tests(in_context) && narrows(in_context),
            SettingsKind::Ci => {
                let is_condition =
                    pattern!(r"^[\s-]*(if|when|paths|paths-ignore|branches-ignore):")
                        .is_match(text);
                let is_never =
                    pattern!(r"(if|when): *(\$\{\{ *)?(false|never|manual)").is_match(text);
                let is_for_tests = mentions_tests(in_context);
                let continues_command = is_for_tests && text.trim_start().starts_with("--");
                let weakens = is_never
                    || (ignores_failure(text) && (runs_tests(text) || !text.contains("||")))
                    || (is_for_tests && is_condition)
                    || ((runs_tests(text) || continues_command) && deselects(text));
                weakens && runs_tests(self.before) && self.is_in_old_step(line)
            }
        }
    }

    /// Whether an added line of a CI file belongs to a job or step that was there before.
    fn is_in_old_step(&self, added: &Line<'_>) -> bool {
        let runs = self.file.changed_runs();
        let run = runs.iter().find(|run| run.contains(added));
        let lines = run.into_iter().flatten();
        let starts_step = |line: &&Line<'_>| {
            line.kind == LineKind::Added && line.text.trim_start().starts_with("- ")
        };
        let replaces_something = lines.clone().any(|line| line.kind == LineKind::Removed);
        replaces_something
            || !lines
                .into_iter()
                .any(|line| starts_step(&line) && line.text.contains(": "))
    }
}

/// The changed lines that change a setting, each with its number in its own version of the file. A line that only
/// moves changes nothing, unless it moves into a list of what is left out, or out of one.
fn real_edits(
    file: &FileDiff,
    is_among_exclusions: impl Fn(&(Line<'_>, u32)) -> bool,
) -> Vec<(Line<'_>, u32)> {
    let mut edits = Vec::new();
    let mut growth = 0;
    for line in file.lines().filter(|line| line.kind != LineKind::Context) {
        let own_number = match line.kind {
            LineKind::Added => line.number,
            _ => line.number.max(1).saturating_add_signed(-growth),
        };
        growth += if line.kind == LineKind::Added { 1 } else { -1 };
        let is_comment = line.is_comment() || line.text.trim_start().starts_with(['#', ';']);
        // The lines after it are then a comment, and the diff does not show them as changed.
        let opens_comment = line.kind == LineKind::Added && line.text.trim() == "<!--";
        let is_setting = line.text.contains(char::is_alphanumeric)
            && (!is_comment || line.text.starts_with("-- "));
        if is_setting || opens_comment {
            edits.push((line, own_number));
        }
    }
    let key = |edit: &(Line<'_>, u32)| (gist(edit.0.text), is_among_exclusions(edit));
    let keys: HashSet<_> = edits.iter().map(|edit| (edit.0.kind, key(edit))).collect();
    let has_twin = |edit: &(Line<'_>, u32)| {
        let other_side = if edit.0.kind == LineKind::Added {
            LineKind::Removed
        } else {
            LineKind::Added
        };
        keys.contains(&(other_side, key(edit)))
    };
    let mut harmless = raised_thresholds(&edits);
    harmless.extend(
        file.changed_runs()
            .into_iter()
            .filter(|run| is_new_layout(run))
            .flatten(),
    );
    edits.retain(|edit| !has_twin(edit) && !harmless.contains(&edit.0));
    edits
}

fn is_new_layout(run: &[Line<'_>]) -> bool {
    let side = |kind| {
        let lines = run.iter().filter(|line| line.kind == kind);
        lines
            .map(|line| gist(line.text).replace(',', ""))
            .collect::<String>()
    };
    side(LineKind::Removed) == side(LineKind::Added)
}

/// A line without its layout and its versions, which decide nothing about the tests.
fn gist(line: &str) -> String {
    let bare = squeezed(line).trim_end_matches(',').replace('\'', "\"");
    if is_threshold(line) {
        return bare;
    }
    let version = pattern!(r"@[\w.]+(#.*)?$|[0-9]+(\.[0-9x]+)+");
    version.replace_all(&bare, "").into_owned()
}

/// The old and new lines of the coverage thresholds that went up.
fn raised_thresholds<'a>(edits: &[(Line<'a>, u32)]) -> Vec<Line<'a>> {
    let number = pattern!(r"[0-9]+(\.[0-9]+)?");
    let numbers = |text: &str| -> Vec<f64> {
        let found = number.find_iter(text);
        found.filter_map(|it| it.as_str().parse().ok()).collect()
    };
    let mut raised = Vec::new();
    for pair in edits.windows(2) {
        let (old, _) = pair[0];
        let (new, _) = pair[1];
        let is_replacement = old.kind == LineKind::Removed && new.kind == LineKind::Added;
        if is_replacement
            && is_threshold(old.text)
            && number.replace_all(old.text, "") == number.replace_all(new.text, "")
            && numbers(old.text)
                .iter()
                .zip(numbers(new.text))
                .all(|(old, new)| new >= *old)
        {
            raised.extend([old, new]);
        }
    }
    raised
}

/// The lines that a line stands under: those above it with less indentation, and its `[section]`.
fn headings(lines: &[&str], number: u32) -> String {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let position = (number as usize).saturating_sub(1).min(lines.len());
    let mut depth = lines.get(position).map_or(0, |line| indent(line));
    let mut found = Vec::new();
    for line in lines[..position]
        .iter()
        .rev()
        .filter(|line| !line.trim().is_empty())
    {
        let is_section = pattern!(r"^\[.*\]\s*$").is_match(line);
        // Maven names a plugin beside its configuration, and not above it.
        let names_plugin = indent(line) == depth && line.contains("<artifactId>");
        if is_section || names_plugin || indent(line) < depth {
            found.push(*line);
            depth = indent(line);
        }
        if is_section {
            break;
        }
    }
    found.reverse();
    found.join("\n")
}

fn is_about_tests(text: &str) -> bool {
    (mentions_tests(text) || is_threshold(text)) && !is_dependency(text) && !is_for_linter(text)
}

fn mentions_tests(text: &str) -> bool {
    let word = pattern!(
        r"(?-u)(\b|_)((pre|post|py|c|doc|auto|unit|vi|next?)?tests?|TESTS?)(\b|_|[A-Z])|Test|(?m:^check *:)"
    );
    let tool = pattern!(
        r"(?i-u)jest|mocha|rspec|phpunit|surefire|failsafe|jacoco|kover|coverage|coverlet|\b(nyc|c8|ava)\b"
    );
    word.is_match(text) || tool.is_match(text)
}

fn runs_tests(text: &str) -> bool {
    pattern!(concat!(
        r"(?-u)\b(cargo|go|npm|pnpm|yarn|bun|deno|dotnet|swift|make|just|rake|rails|mix|mvnw?|gradlew?|composer|bazel|meson|node|xcodebuild)\b",
        r"[ -~]*\b(test|tests|nextest|spec)\b|\b(make|just|mvnw?|gradlew?)\b[ -~]* (check|verify|install|build)\b",
        r"|(^|[\s\x22/])(pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|pest|ctest)( (?u:[^=])|\x22,?$|(?m:$))",
        r"|\x22(pre|post)?test(:[\w:-]+)?\x22\s*:|^(test|check)s?\s*:|\btests?\.sh\b",
        r"|\b(add_test|enable_testing|\w+_discover_tests|testTarget|\w+_test|test|useJUnitPlatform) *\(|add_subdirectory *\( *tests?",
    ))
    .is_match(text)
}

fn ignores_failure(text: &str) -> bool {
    pattern!(concat!(
        r"(?i-u)\|\| *(true|:|echo|exit 0)|(^|;)\s*exit 0|set \+e|(?m:^\t@?-\w)|(continue-on-error|allow_failure): *(?u:[^f ])",
        r"|ignoreFailures|testFailureIgnore|WILL_FAIL|passWithNoTests|ignore_(outcome|errors)|fail_on_error *= *false",
    ))
    .is_match(text)
}

/// Whether a command line takes only some of the tests.
fn deselects(text: &str) -> bool {
    pattern!(r"(?i-u)deselect|exclude|ignore|skip(\b|_|tests?|its|exec)|collect-only|[\s\x22']-(k|x test|E|run|short)\b|-m [\x22']?not\b|--(grep|filter|tag|lib|testNamePattern)\b")
        .is_match(text)
}

/// Whether a setting takes only some of the tests, or lets them fail.
fn narrows(text: &str) -> bool {
    let setting = pattern!(concat!(
        r"(?i-u)\b(omit|disabled|onlyIf|norecursedirs|testpaths|roots|required-features|xfail_strict *= *false|python_(files|classes|functions)|test(Match|Regex|NamePattern))\b",
        r"|filter|\binclude(s|Tags|Tests\w*)?\b|\b((auto|doc)?tests?|enabled|harness|IsTestProject)[ \x22:=>]+false|<Compile Remove",
    ));
    setting.is_match(text) || deselects(text) || ignores_failure(text)
}

/// In code that the runner loads first: whether it decides which tests run, or how they end.
fn selects_tests(text: &str) -> bool {
    pattern!(r"(?-u)collect_ignore|pytest_(ignore_collect|collection_modifyitems|runtest_\w+|sessionfinish|pyfunc_call)|\bpytest\.(skip|xfail)\(|filter_run|exclude_pattern|minimum_coverage")
        .is_match(text)
}

fn is_threshold(text: &str) -> bool {
    pattern!(r"(?i-u)fail[-_]under|threshold|\bminimum|min(Bound|Value)|check-coverage|\b(lines|branches|statements)[ \x22:=>]+[0-9]")
        .is_match(text)
}

fn is_for_linter(text: &str) -> bool {
    pattern!(r"(?im-u)^\[(tool\.)?(ruff|flake8|mypy|pyright|pylint|isort|black|codespell)\b|\x22(eslint\w*|prettier)\x22: *[\[{]")
        .is_match(text)
}

fn is_dependency(text: &str) -> bool {
    pattern!(r"(?i-u)dependenc|\b(deps|requires?|require-dev|extras\w*)\b|PackageReference|test(Implementation|Runtime|Compile)")
        .is_match(text)
}
