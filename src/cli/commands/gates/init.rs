//! `agent-loop init`.

use std::io::Write;

use anyhow::Result;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader};

use super::profile::{describe_edit, show_output, table, verdicts};
use super::{workflows, working_tree};
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::questions;
use crate::cli::terminal::reply::{Reply, joined};
use crate::config::{CheckSpec, Suggestions};
use crate::error::{failure, usage};
use crate::gate::GateOutcome;
use crate::gate::detect::Detection;
use crate::report::StopReason;
use crate::text::{decode_file, list, printable};
use crate::workflow::admin::profile::{Change, Preset};
use crate::workflow::admin::trial;

#[derive(clap::Args)]
pub struct Args {
    /// Ask nothing, and take every check that is detected
    #[arg(short, long)]
    yes: bool,

    /// Ask nothing, and take this preset's checks
    #[arg(long, value_name = "PRESET")]
    preset: Option<Preset>,

    /// Try the checks, or those that the file has, in a fresh checkout, and exit 4 if a required one does not pass [default on a terminal]
    #[arg(long)]
    check: bool,

    /// Do not try the checks
    #[arg(long, conflicts_with = "check")]
    no_check: bool,

    /// Write the workflows for GitHub Actions, and leave the checks as they are
    #[arg(long, conflicts_with_all = ["preset", "check", "no_check"])]
    github: bool,

    /// With --github: the action that the workflows use [default: that of this release, if it is one]
    #[arg(long, value_name = "OWNER/REPO@REF", requires = "github", value_parser = workflows::action)]
    action: Option<String>,

    /// Replace the checks that the file has, or with --github the workflows
    #[arg(long)]
    force: bool,

    /// Print the file instead of writing it
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let tree = working_tree::open(None, invocation).await?;
    if args.github {
        return workflows::run(&tree, args.action.as_deref(), args.force, args.dry_run);
    }
    if args.check && !args.force && args.preset.is_none() && !tree.own_checks()?.is_empty() {
        let text = decode_file(tree.file.as_deref().unwrap_or_default());
        let outcome = trial::try_gate(&tree.env, &text, &show_output(invocation)).await?;
        return Ok(with_trial(json!(tree.profile()?), "", &outcome, args.check));
    }
    let detection = tree.detect().await?;
    let suggestions = tree.suggestions(&detection).await?;
    if !args.force {
        tree.require_no_checks()?;
    }
    let change = match args.preset {
        Some(preset) => take(preset, &detection, &suggestions),
        None if questions::has_terminal() && !args.yes && !invocation.json => {
            choose(
                BufReader::new(tokio::io::stdin()),
                anstream::stderr(),
                &detection,
                &suggestions,
            )
            .await?
        }
        None if args.yes || args.dry_run || args.check => {
            take(Preset::All, &detection, &suggestions)
        }
        None => {
            let mut found = commands(&Preset::All.checks(&detection));
            if found.is_empty() {
                found = "nothing".into();
            }
            return Err(usage(
                format!("there is no terminal to ask on; detected: {found}"),
                "take that with --yes, or choose with --preset all, tests or skip",
            ));
        }
    };
    if matches!(&change, Change::Start { checks, .. } if checks.is_empty())
        && !tree.own_checks()?.is_empty()
    {
        return Err(failure(
            "nothing was detected to replace the checks with",
            "`agent-loop profile skip` removes them",
        ));
    }
    let edited = tree.edit(change, args.dry_run).await?;
    let is_watched = questions::has_terminal() && !invocation.json && !args.dry_run;
    let tries = args.check || (is_watched && !args.no_check);
    if !tries || edited.profile.checks.is_empty() {
        return Ok(Reply::new(&edited, describe_edit(&edited)));
    }
    tree.note(
        "trying the checks in a fresh checkout of your working tree; Ctrl-C skips that".into(),
    );
    let outcome = match trial::try_gate(&tree.env, &edited.text, &show_output(invocation)).await {
        Ok(outcome) => outcome,
        Err(error) if args.check => return Err(error),
        Err(error) => {
            tree.note(format!("the checks cannot be tried: {error:#}"));
            return Ok(Reply::new(&edited, describe_edit(&edited)));
        }
    };
    let text = describe_edit(&edited) + "\n";
    Ok(with_trial(json!(edited), &text, &outcome, args.check))
}

/// Only a trial that `--check` asked for decides the exit code.
fn with_trial(result: Value, text: &str, outcome: &GateOutcome, was_asked_for: bool) -> Reply {
    let trial = json!({"trial": {"passed": outcome.passed(), "checks": outcome.checks}});
    let reply = Reply::new(
        &joined(result, trial),
        format!("{text}{}", describe_trial(outcome)),
    );
    if was_asked_for && !outcome.passed() {
        return reply.with_exit(StopReason::GateFailed);
    }
    reply
}

fn describe_trial(outcome: &GateOutcome) -> String {
    let mut text = format!("In a fresh checkout:\n{}", verdicts(&outcome.checks));
    if !outcome.passed() {
        text += "\nNo change is ready while a required check fails. Install what is missing with setup_command in the \
                 settings, or correct a check with `agent-loop profile set` or `remove`.\n";
    }
    text
}

fn take(preset: Preset, detection: &Detection, suggestions: &Suggestions) -> Change {
    match preset {
        Preset::Skip => Change::Skip,
        _ => Change::Start {
            checks: preset.checks(detection),
            suggestions: suggestions.clone(),
        },
    }
}

fn commands(checks: &[CheckSpec]) -> String {
    list(checks.iter().map(|check| &check.command))
}

async fn choose(
    input: impl AsyncBufRead + Unpin,
    mut screen: impl Write,
    detection: &Detection,
    suggestions: &Suggestions,
) -> Result<Change> {
    let presets = Preset::offered(detection);
    let label = |preset: &Preset| match preset {
        Preset::All => "All of these".to_owned(),
        Preset::Tests => printable(&format!(
            "Tests only: {}",
            commands(&preset.checks(detection))
        )),
        Preset::Skip => "No gate".into(),
    };
    let labels = presets
        .iter()
        .map(label)
        .chain(["A command of my own".into()]);
    let menu: String = labels
        .zip(1..)
        .map(|(label, number)| format!("  {number}. {label}\n"))
        .collect();
    let found = match &Preset::All.checks(detection)[..] {
        [] => "No checks were detected.\n".into(),
        checks => format!("Detected:\n{}", table(checks)),
    };
    let _ = write!(
        screen,
        "{found}\nWhat must pass before a change is ready?\n{menu}"
    );

    let mut lines = input.lines();
    let mut answer = async |question: &str| {
        let _ = write!(screen, "{question} ");
        let line = lines.next_line().await?.map(|line| line.trim().to_owned());
        line.ok_or_else(|| {
            failure(
                "no choice was made, and nothing is written",
                "run it again, or with --yes",
            )
        })
    };
    loop {
        let choice = answer("Choice [1]:").await?;
        let number = if choice.is_empty() {
            Ok(1)
        } else {
            choice.parse::<usize>()
        };
        match number {
            Ok(number) if (1..=presets.len()).contains(&number) => {
                return Ok(take(presets[number - 1], detection, suggestions));
            }
            Ok(number) if number == presets.len() + 1 => match answer("Command:").await? {
                command if command.is_empty() => {}
                command => {
                    return Ok(Change::Start {
                        checks: vec![CheckSpec::new("test", command)],
                        suggestions: suggestions.clone(),
                    });
                }
            },
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::detect::detect;

    #[tokio::test]
    async fn the_menu_asks_until_it_has_an_answer() {
        let detection = detect(&["go.mod".into()], async |_| None).await;
        for (typed, chosen) in [
            ("\n", "go test ./..., go vet ./..."),
            ("0\nwhat\n2\n", "go test ./..."),
            ("3\n", "skip"),
            ("4\n\n4\nmake check\n", "make check"),
            ("9\n", "none"),
        ] {
            let said = match choose(
                typed.as_bytes(),
                std::io::sink(),
                &detection,
                &Suggestions::default(),
            )
            .await
            {
                Ok(Change::Start { checks, .. }) => commands(&checks),
                Ok(_) => "skip".into(),
                Err(_) => "none".into(),
            };
            assert_eq!(said, chosen);
        }
    }
}
