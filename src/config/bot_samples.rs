//! Tests of the known bots' settings, on invented reviews in each bot's own layout.

use std::collections::BTreeSet;

use super::Settings;
use crate::engine::bots::{Reading, TextKind};

/// `yarn.lock` is the one changed file that needs no reading.
fn read(bot: &str, text: &str) -> Reading {
    let (name, settings) = Settings::default().bot(bot).unwrap();
    Reading::of(
        &settings.compile(&name).unwrap(),
        text,
        &BTreeSet::from(["yarn.lock".to_owned()]),
    )
}

#[track_caller]
fn assert_gist(bot: &str, text: &str, expected: TextKind) {
    let reading = read(bot, text);
    assert_eq!(reading.kind, expected, "{text}");
    assert_eq!(reading.remarks, [], "{text}");
}

/// Each finding as `severity file:line title`.
fn findings(bot: &str, text: &str) -> Vec<String> {
    let mut findings = Vec::new();
    for remark in read(bot, text).remarks {
        let severity = remark
            .severity
            .map_or("unknown", |severity| severity.as_str());
        let file = remark.file.unwrap_or_default();
        findings.push(format!(
            "{severity} {file}:{} {}",
            remark.line.unwrap_or_default(),
            remark.title
        ));
    }
    findings
}

#[test]
fn gemini() {
    let review = |text: &str| {
        format!("## Code Review\n\nThis pull request fixes a crash in the parser. {text}")
    };
    assert_gist(
        "gemini",
        &review("I have no feedback to provide."),
        TextKind::Pass,
    );
    assert_gist(
        "gemini",
        &review("I have no further feedback, but the lock is never released."),
        TextKind::Objection,
    );
    assert_gist(
        "gemini",
        &review("The lock is held for a long time."),
        TextKind::Unknown,
    );
    assert_gist(
        "gemini",
        "## Summary of Changes\n\nThe parser is rewritten.",
        TextKind::Nothing,
    );
    assert_gist(
        "gemini",
        "> [!WARNING]\n> You have reached your daily quota limit.",
        TextKind::Quota,
    );
}

#[test]
fn codex() {
    let about =
        "<details> <summary>ℹ️ About Codex in GitHub</summary>\n\nA review may fail.\n</details>";
    assert_gist(
        "codex",
        &format!("Codex Review: Didn't find any major issues. Bravo.\n\n{about}"),
        TextKind::Pass,
    );
    assert_gist(
        "codex",
        "### 💡 Codex Review\n\nHere are some automated review suggestions.",
        TextKind::Summary,
    );
    assert_gist(
        "codex",
        "Didn't find any major issues.\n\n| P0 | The query is unescaped |",
        TextKind::Objection,
    );
    assert_gist(
        "codex",
        "To use Codex here, create an environment.",
        TextKind::NoAnswer,
    );
    let in_body = format!(
        "### 💡 Codex Review\n\n\
         https://github.com/acme/app/blob/0a1b2c3/calc.py#L2-L3\n\
         **<sub><sub>![P0 Badge](p0.svg)</sub></sub>  Add, do not subtract**\n\nEvery sum is off.\n\n---\n\n\
         https://github.com/acme/app/blob/0a1b2c3/io.py#L9\n\
         **<sub><sub>![P2 Badge](p2.svg)</sub></sub>  Close the file**\n\nIt stays open.\n\n{about}"
    );
    assert_eq!(
        findings("codex", &in_body),
        [
            "critical calc.py:2 Add, do not subtract",
            "medium io.py:9 Close the file"
        ]
    );
}

#[test]
fn coderabbit() {
    let praise = "<details>\n<summary>🔇 Additional comments (1)</summary>\n\n`1-2`: **A tidy helper.**\n</details>";
    assert_gist(
        "coderabbit",
        &format!("**Actionable comments posted: 0**\n\n{praise}"),
        TextKind::Pass,
    );
    assert_gist(
        "coderabbit",
        "**Actionable comments posted: 2**",
        TextKind::Summary,
    );
    assert_gist(
        "coderabbit",
        "> [!IMPORTANT]\n> ## Review skipped\n>\n> There are too many files.",
        TextKind::NoAnswer,
    );
    assert_gist(
        "coderabbit",
        "There is a SQL injection vulnerability in pay.py.",
        TextKind::Objection,
    );
    assert_gist(
        "coderabbit",
        "Request timed out after 1000ms",
        TextKind::NoAnswer,
    );
    let outside_the_diff = "**Actionable comments posted: 0**\n\n\
        > <details>\n> <summary>⚠️ Outside diff range comments (2)</summary><blockquote>\n>\n\
        > <details>\n> <summary>calc.py (2)</summary><blockquote>\n>\n\
        > `2-4`: _⚠️ Potential issue_ | _🟠 Major_\n>\n> **The sign is reversed**\n>\n\
        > <details>\n> <summary>Proposed fix</summary>\n>\n> ```diff\n> -</details>\n> ```\n> </details>\n>\n> ---\n>\n\
        > `9`: _⚠️ Potential issue_ | _🟡 Minor_\n>\n> **The name misleads**\n>\n\
        > </blockquote></details>\n>\n> </blockquote></details>";
    assert_eq!(
        findings("coderabbit", outside_the_diff),
        [
            "high calc.py:2 The sign is reversed",
            "medium calc.py:9 The name misleads"
        ]
    );
}

#[test]
fn copilot() {
    let tally = |read: u32| {
        format!("Copilot reviewed {read} out of 3 changed files and generated no comments.\n\n")
    };
    let unread = |file: &str| {
        let list = format!(
            "<details>\n<summary>Files not reviewed (1)</summary>\n\n* **{file}**: Skipped\n</details>"
        );
        tally(2) + &list
    };
    assert_gist("copilot", &tally(3), TextKind::Pass);
    assert_gist("copilot", &tally(1), TextKind::NoAnswer);
    assert_gist(
        "copilot",
        "Copilot reviewed **1** of the **9** files and generated no comments.",
        TextKind::NoAnswer,
    );
    assert_gist(
        "copilot",
        &format!("Switches to pnpm instead of npm.\n\n{}", tally(3)),
        TextKind::Pass,
    );
    assert_gist(
        "copilot",
        &format!("- The lookup can fail at runtime.\n\n{}", tally(3)),
        TextKind::Objection,
    );
    assert_gist("copilot", &unread("yarn.lock"), TextKind::Pass);
    assert_gist("copilot", &unread("calc.py"), TextKind::NoAnswer);
    assert_gist(
        "copilot",
        "Copilot wasn't able to review any files in this pull request.",
        TextKind::NoAnswer,
    );
    assert_gist(
        "copilot",
        "## Pull request overview\n\nThis PR adds a sum.",
        TextKind::Unknown,
    );
    let suppressed = "<details>\n<summary>Comments suppressed due to low confidence (1)</summary>\n\n\
        **calc.py:2**\n* The sign is reversed.\n```\nreturn a - b\n```\n</details>";
    assert_eq!(
        findings("copilot", &(tally(3) + suppressed)),
        ["unknown calc.py:2 The sign is reversed."]
    );
}

#[test]
fn bugbot() {
    let autofix = "\n\n<sup>Bugbot Autofix is ON, but it could not run.</sup>";
    assert_gist(
        "bugbot",
        "### ✅ Bugbot reviewed your changes and found no bugs!",
        TextKind::Pass,
    );
    assert_gist(
        "bugbot",
        &format!("Cursor Bugbot found 2 potential issues.{autofix}"),
        TextKind::Summary,
    );
    assert_gist("bugbot", "Bugbot couldn't run", TextKind::NoAnswer);
    assert_gist(
        "bugbot",
        "Bugbot couldn't run - usage limit reached",
        TextKind::Quota,
    );
    let in_body = "### The sign is reversed\n\n**High Severity**\n\nEvery sum is off.";
    assert_eq!(
        findings("bugbot", in_body),
        ["high :0 The sign is reversed"]
    );
}

#[test]
fn greptile() {
    assert_gist(
        "greptile",
        "<sub>3 files reviewed, no comments</sub>",
        TextKind::Pass,
    );
    assert_gist(
        "greptile",
        "<sub>3 files reviewed, 1 comment</sub>",
        TextKind::Summary,
    );
    assert_gist(
        "greptile",
        "### Confidence Score: 2/5\n\n3 files reviewed, no comments",
        TextKind::Objection,
    );
    assert_gist(
        "greptile",
        "Too many files changed for review.",
        TextKind::NoAnswer,
    );
    let additional = "<details>\n<summary>Additional Comments (2)</summary>\n\n\
        **`calc.py`**\nThe sign is reversed.\n\n\
        <details><summary>Prompt To Fix With AI</summary>\n\nFix calc.py.\n</details>\n\n---\n\n\
        **`src/io.py`**\nThe file stays open.\n</details>";
    assert_eq!(
        findings("greptile", additional),
        [
            "unknown calc.py:0 The sign is reversed.",
            "unknown src/io.py:0 The file stays open."
        ]
    );
}
