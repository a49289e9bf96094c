//! `agent-loop profile`.

use std::cell::RefCell;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::working_tree;
use crate::cli::flags::containment::ContainmentFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::{Reply, joined};
use crate::config::{CheckSpec, CommandSetting, FILE_NAME, Seconds};
use crate::engine::CheckStatus;
use crate::error::usage;
use crate::gate::Finished;
use crate::report::{BAD, BOLD, DIM, GOOD, StopReason, WARN, paint};
use crate::text::{decode_file, list, printable};
use crate::workflow::admin::profile::{Change, Edited, Preset, Profile};
use crate::workflow::env::working_tree::WorkingTree;
use crate::workflow::unattended::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the checks, and what else is detected [default]
    Show,
    /// Add a check, or change what is given of the one with this name
    Set(SetArgs),
    /// Remove a check
    Remove {
        /// The check's name, or setup_command or format_command
        name: String,

        /// Print the file instead of writing it
        #[arg(long)]
        dry_run: bool,
    },
    /// Record that this repository has no checks, so that none are suggested
    Skip {
        /// Remove the checks that the file has
        #[arg(long)]
        force: bool,

        /// Print the file instead of writing it
        #[arg(long)]
        dry_run: bool,
    },
    /// Run the checks in your working tree; exits 4 if a required one does not pass
    Run {
        /// Run only the checks with these names
        #[arg(value_name = "NAME")]
        names: Vec<String>,

        /// List what would be run
        #[arg(long)]
        dry_run: bool,

        #[command(flatten)]
        containment: ContainmentFlags,
    },
}

#[derive(clap::Args)]
struct SetArgs {
    /// The check's name, or setup_command or format_command
    name: String,

    /// A shell command, quoted as one word
    command: String,

    /// Where it runs, from the top of the repository
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,

    /// The check's time limit [default: test_timeout]
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Seconds>,

    /// Report its failure, but let the change pass
    #[arg(long, conflicts_with = "required")]
    optional: bool,

    /// It must pass, as a new check must
    #[arg(long)]
    required: bool,

    /// Print the file instead of writing it
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let action = args.action.unwrap_or(Action::Show);
    let containment = match &action {
        Action::Run { containment, .. } => Some(containment),
        _ => None,
    };
    let tree = working_tree::open(containment, invocation).await?;
    let (change, dry_run) = match action {
        Action::Show => return show(&tree).await,
        Action::Run { names, dry_run, .. } => {
            return run_checks(&tree, &tree.select(&names)?, dry_run, invocation).await;
        }
        Action::Set(args) => (args.change(&tree)?, args.dry_run),
        Action::Remove { name, dry_run } => match CommandSetting::named(&name) {
            Some(setting) => (Change::Command(setting, None), dry_run),
            None => (Change::Remove(name), dry_run),
        },
        Action::Skip { force, dry_run } => {
            if !force {
                tree.require_no_checks()?;
            }
            (Change::Skip, dry_run)
        }
    };
    let edited = tree.edit(vec![change], dry_run).await?;
    Ok(Reply::new(&edited, describe_edit(&edited)))
}

impl SetArgs {
    fn change(&self, tree: &WorkingTree) -> Result<Change> {
        let Self { name, command, .. } = self;
        if let Some(setting) = CommandSetting::named(name) {
            if self.folder.is_some() || self.timeout.is_some() || self.optional || self.required {
                return Err(usage(
                    format!("{name} is a setting, and has no folder or limit of its own"),
                    "give only its command",
                ));
            }
            return Ok(Change::Command(setting, Some(command.clone())));
        }
        let mut checks = tree.own_checks()?.into_iter();
        let old = checks.find(|check| check.name == *name);
        let old = old.unwrap_or_else(|| CheckSpec::new(name, command));
        Ok(Change::Set(CheckSpec {
            name: name.clone(),
            command: command.clone(),
            folder: self.folder.clone().or(old.folder),
            timeout: self.timeout.or(old.timeout),
            required: self.required || (old.required && !self.optional),
        }))
    }
}

async fn show(tree: &WorkingTree) -> Result<Reply> {
    let file = decode_file(tree.file.as_deref().unwrap_or_default());
    tree.note_unmerged_edits(&file).await?;
    let profile = tree.profile()?;
    let mut detected = Preset::All.checks(&tree.detect().await?);
    detected.retain(|found| {
        let is_same =
            |check: &CheckSpec| check.command == found.command && check.folder == found.folder;
        !profile.checks.iter().any(is_same)
    });
    let mut text = describe(&profile);
    if !detected.is_empty() {
        let how = if profile.checks.is_empty() {
            "init"
        } else {
            "profile set"
        };
        text += &format!(
            "\nDetected, and not run until you add them with `agent-loop {how}`:\n{}",
            table(&detected)
        );
    }
    Ok(Reply::new(
        &joined(json!(profile), json!({"detected": detected})),
        text,
    ))
}

async fn run_checks(
    tree: &WorkingTree,
    checks: &[CheckSpec],
    dry_run: bool,
    invocation: &Invocation,
) -> Result<Reply> {
    if dry_run {
        let text = format!("Would run:\n{}", table(checks));
        return Ok(Reply::new(
            &json!({"dry_run": true, "checks": checks}),
            text,
        ));
    }
    let watch = show_output(invocation);
    let outcome = tree.run_checks(checks, &watch).await?;
    let text = verdicts(&outcome.checks);
    let exit = if outcome.passed() {
        Exit::Done
    } else {
        StopReason::GateFailed.into()
    };
    Ok(Reply::new(
        &json!({"passed": outcome.passed(), "checks": outcome.checks}),
        text,
    )
    .with_exit(exit))
}

/// Prints each check's output as it comes, under the check's name.
pub fn show_output(invocation: &Invocation) -> impl Fn(&CheckSpec, &[u8]) {
    let last_check = RefCell::new(String::new());
    move |check, bytes| {
        if invocation.quiet {
            return;
        }
        if last_check.replace(check.name.clone()) != check.name {
            let heading = paint(BOLD, format!("── {} ──", check.name));
            let _ = writeln!(anstream::stderr(), "{heading}");
        }
        let _ = std::io::stderr().write_all(bytes);
    }
}

/// A line for each check.
pub fn verdicts(checks: &[Finished]) -> String {
    let widths = checks.iter().map(|check| check.part.name.chars().count());
    let width = widths.max().unwrap_or(0);
    checks.iter().map(|check| verdict(check, width)).collect()
}

fn verdict(
    Finished {
        part, output_tail, ..
    }: &Finished,
    width: usize,
) -> String {
    let mark = match part.status {
        CheckStatus::Passed => paint(GOOD, "✓"),
        _ if part.required => paint(BAD, "✗"),
        _ => paint(WARN, "!"),
    };
    let detail = match (part.status, part.exit_code) {
        (CheckStatus::Passed, _) => format!("passed in {} s", part.seconds),
        (_, Some(0)) => format!("rewrote {}, in {} s", list(&part.rewrote), part.seconds),
        (_, Some(code)) if part.seconds == 0 => format!("failed with exit code {code}"),
        (_, Some(code)) => format!("failed with exit code {code} after {} s", part.seconds),
        (CheckStatus::NotStarted, _) => format!("could not start: {output_tail}"),
        _ => output_tail
            .lines()
            .last()
            .unwrap_or_default()
            .trim_matches(['[', ']'])
            .into(),
    };
    let optional = if part.required { "" } else { " (optional)" };
    format!(
        "{mark} {}\n",
        printable(&format!("{:<width$}  {detail}{optional}", part.name))
    )
}

pub fn describe_edit(edited: &Edited) -> String {
    if edited.dry_run {
        return printable(&edited.text);
    }
    let effect = if edited.tracked {
        "This change counts at once on this machine, and for others once it is merged."
    } else {
        "It counts at once on this machine. Commit and merge it to share it."
    };
    let path = printable(&edited.path.to_string_lossy());
    format!("{}\nWrote {path}. {effect}\n", describe(&edited.profile))
}

pub fn describe(profile: &Profile) -> String {
    let source = printable(profile.source.as_deref().unwrap_or(FILE_NAME));
    let mut text = match &profile.checks[..] {
        [] if profile.skipped => format!("There are no checks, as {source} says.\n"),
        [] => "There are no checks. `agent-loop profile set NAME COMMAND` adds a check.\n".into(),
        checks => format!("Checks, from {source}:\n{}", table(checks)),
    };
    if let Some(command) = &profile.setup_command {
        text += &printable(&format!("Set-up: {command}\n"));
    }
    if let Some(command) = &profile.format_command {
        text += &printable(&format!("Formatter: {command}\n"));
    }
    if profile.commit_hooks {
        text += "Each fix must pass the repository's hooks.\n";
    }
    if !profile.copy_files.is_empty() {
        text += &printable(&format!(
            "Copied in: {}\n",
            list(profile.copy_files.iter().map(|file| file.display()))
        ));
    }
    text
}

pub fn table(checks: &[CheckSpec]) -> String {
    let width = name_width(checks);
    let row = |check: &CheckSpec| {
        let remarks = [
            check
                .folder
                .as_ref()
                .map(|folder| format!("in {}", folder.display())),
            check.timeout.map(|timeout| format!("timeout {timeout}")),
            (!check.required).then(|| "optional".into()),
        ];
        let mut remarks = list(remarks.into_iter().flatten());
        if !remarks.is_empty() {
            remarks = paint(DIM, format!("  ({remarks})"));
        }
        format!(
            "  {}  {}{remarks}\n",
            paint(BOLD, format!("{:<width$}", check.name)),
            printable(&check.command)
        )
    };
    checks.iter().map(row).collect()
}

fn name_width(checks: &[CheckSpec]) -> usize {
    checks
        .iter()
        .map(|check| check.name.chars().count())
        .max()
        .unwrap_or(0)
}
