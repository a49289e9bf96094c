//! `agent-loop pr`, and its two halves, `pr-round` and `pr-fix`.

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::flags::{RunFlags, joined};
use super::output::{self, Format};
use super::run::{Finished, Watched};
use super::target::{GithubFlags, loop_commands, rerun_without};
use crate::engine::{Mode, Stance, Stop};
use crate::error::failure;
use crate::github::Reference;
use crate::report::{Commands, Ending};
use crate::workflow::{ForkTrust, Purpose, TargetName};

const DEFAULT_ROUNDS: u32 = 10;

#[derive(clap::Args)]
pub struct LoopArgs {
    /// A number, a URL or OWNER/REPO#N
    pr: Reference,

    /// Report the findings, and push nothing
    #[arg(long)]
    review_only: bool,

    /// With that, also ask the coder which findings it accepts
    #[arg(long, requires = "review_only")]
    triage: bool,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    flags: PullFlags,
}

#[derive(clap::Args)]
pub struct RoundArgs {
    /// Refuse unless this is the head
    #[arg(long, value_name = "SHA", value_parser = commit_prefix)]
    head_sha: Option<String>,

    #[command(flatten)]
    step: StepArgs,
}

#[derive(clap::Args)]
pub struct StepArgs {
    /// A number, a URL or OWNER/REPO#N
    #[arg(long)]
    pr: Reference,

    /// Exit as a loop would, rather than with 0 on any verdict
    #[arg(long)]
    exit_code: bool,

    #[command(flatten)]
    flags: PullFlags,
}

#[derive(clap::Args)]
struct PullFlags {
    #[command(flatten)]
    run: RunFlags,

    #[command(flatten)]
    github: GithubFlags,

    /// Let a fork's code run here: that of its current head, or of the one given
    #[arg(long, value_name = "SHA", num_args = 0..=1, require_equals = true, overrides_with = "trust_fork", value_parser = commit_prefix)]
    trust_fork: Option<Option<String>>,

    /// Also post open findings beside their code, and resolve each when it closes
    #[arg(long)]
    inline_comments: bool,
}

fn commit_prefix(text: &str) -> Result<String, String> {
    let is_id = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id { Ok(text.to_lowercase()) } else { Err("give at least seven digits of a commit id".into()) }
}

/// This step's command line under another name, without the flags that only it has.
fn as_command(name: &str) -> String {
    let typed = rerun_without(if name == "pr" { &["--exit-code"] } else { &[] });
    let mut words = shell_words::split(&typed).unwrap_or_default();
    let mut take = |flag: &str| {
        let place = words.iter().position(|word| word.split('=').next() == Some(flag))?;
        let word = words.remove(place);
        word.split_once('=')
            .map(|(_, value)| value.to_owned())
            .or_else(|| (place < words.len()).then(|| words.remove(place)))
    };
    take("--head-sha");
    let command =
        [name.to_owned()].into_iter().chain((name == "pr").then(|| take("--pr")).flatten()).collect::<Vec<_>>();
    if let Some(place) = words.iter().position(|word| ["pr-round", "pr-fix"].contains(&word.as_str())) {
        words.splice(place..=place, command);
    }
    shell_words::join(words)
}

fn step_commands() -> Commands {
    Commands {
        again: as_command("pr-round"),
        fix: as_command("pr-fix"),
        whole: as_command("pr"),
        decide: String::new(),
    }
}

impl PullFlags {
    async fn open(&self, pr: &Reference, mode: Mode, step: bool, global: Global) -> Result<Watched> {
        let trust = match &self.trust_fork {
            None => ForkTrust::None,
            Some(None) => ForkTrust::Current,
            Some(Some(head)) => ForkTrust::Head(head.clone()),
        };
        let commands = if step { step_commands() } else { loop_commands() };
        let purpose =
            Purpose { mode, default_rounds: DEFAULT_ROUNDS, is_step: step, refresh: self.run.refresh(), commands };
        let name = TargetName::Pull(self.github.locate(pr)?, trust);
        Watched::open(
            &name,
            purpose,
            &self.run,
            &self.github,
            json!({"inline_comments": self.inline_comments.then_some(true)}),
            global,
        )
        .await
    }
}

pub async fn run_loop(args: LoopArgs, global: Global) -> Result<u8> {
    let mode = match (args.triage, args.review_only) {
        (true, _) => Mode::Triage,
        (false, true) => Mode::Review,
        (false, false) => Mode::Loop,
    };
    args.flags.open(&args.pr, mode, false, global).await?.complete(args.format, args.flags.run.dry_run, global).await
}

pub async fn run_round(RoundArgs { head_sha, step }: RoundArgs, global: Global) -> Result<u8> {
    let mut watched = step.flags.open(&step.pr, Mode::Review, true, global).await?;
    let head = watched.run.session().head();
    if let Some(expected) = head_sha.filter(|expected| !head.as_str().starts_with(expected)) {
        return Err(failure(
            format!("the head is {}, not {expected}", head.short()),
            "push that commit first, or leave --head-sha out",
        ));
    }
    if step.flags.run.dry_run {
        return watched.rehearse(global).await;
    }
    let finished = watched.drive().await?;
    Ok(step.print(finished, json!({}), false))
}

pub async fn run_fix(step: StepArgs, global: Global) -> Result<u8> {
    let mut watched = step.flags.open(&step.pr, Mode::Fix, true, global).await?;
    if step.flags.run.dry_run {
        return watched.rehearse(global).await;
    }
    let previous_head = watched.run.session().head().clone();
    let mut finished = watched.drive().await?;
    let (fix, asked) = (watched.run.new_fix(), watched.run.asked_coder());
    let count = |addressed: bool| {
        fix.iter()
            .flat_map(|fix| &fix.response.answers)
            .filter(|answer| (answer.stance == Stance::Addressed) == addressed)
            .count()
    };
    let mut keys = json!({
        "noop": false,
        "previous_head_sha": fix.and_then(|fix| fix.commits.as_ref()).map_or(&previous_head, |commits| &commits.from),
        "addressed_item_count": count(true),
        "remaining_item_count": if fix.is_some() { count(false) } else { finished.outcome.blocking_items.len() },
    });
    let outcome = &mut finished.outcome;
    let needs_review =
        matches!(finished.ending, Ending::Stop(Stop::Unavailable(_) | Stop::ReviewOnly | Stop::GateFailed));
    if needs_review && (fix.is_some() || !asked) {
        outcome.message = match (fix, outcome.missing_reviewers.as_slice()) {
            (Some(_), _) => format!("The coder has answered; {} awaits review.", outcome.head_sha.short()),
            (None, []) => "The round has no finding for the coder to answer.".into(),
            (None, missing) => format!(
                "There is no complete round on {}: {} must review it first.",
                outcome.head_sha.short(),
                crate::text::list(missing)
            ),
        };
    }
    if fix.is_none() && !asked && matches!(finished.ending, Ending::Stop(_)) {
        keys = joined(keys, json!({"state": "noop", "noop": true, "reason": outcome.message}));
    }
    // A coder that was asked and gave nothing is no verdict.
    let has_failed = fix.is_none() && asked;
    if has_failed && matches!(finished.ending, Ending::Stop(Stop::Unavailable(_) | Stop::Quota(_))) {
        outcome.next_command = Some(watched.run.commands().fix);
    }
    Ok(step.print(finished, keys, has_failed))
}

impl StepArgs {
    fn print(&self, mut finished: Finished, keys: serde_json::Value, has_failed: bool) -> u8 {
        let is_verdict = matches!(finished.ending, Ending::Stop(_)) && !has_failed;
        finished.outcome.stop_reason.take_if(|_| is_verdict);
        output::json(&joined(json!(finished.outcome), joined(json!({"pr": self.pr.number}), keys)));
        if is_verdict && !self.exit_code { 0 } else { finished.code }
    }
}
