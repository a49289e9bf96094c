//! `agent-loop pr`, and its two halves, `pr-round` and `pr-fix`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::Global;
use crate::cli::flags::bots::BotFlags;
use crate::cli::flags::ci::CiFlags;
use crate::cli::flags::run::{RunFlags, joined};
use crate::cli::flags::target::{GithubFlags, loop_commands};
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::foreground::{ForegroundRun, Output, RunArgs};
use crate::cli::terminal::output::Format;
use crate::config::FollowUpMode;
use crate::engine::{Mode, Stance, Stop};
use crate::error::failure;
use crate::github::Reference;
use crate::report::{Commands, Ending};
use crate::workflow::session::Session;
use crate::workflow::targets::{ForkTrust, TargetName};

#[derive(clap::Args)]
pub struct LoopArgs {
    /// A number, a URL or OWNER/REPO#N
    pr: Reference,

    /// Report the findings, and push nothing
    #[arg(long)]
    review_only: bool,

    /// With --review-only, also ask the coder which findings it accepts
    #[arg(long, requires = "review_only")]
    triage: bool,

    /// How to print the result; `github` is workflow annotations
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    flags: PullFlags,

    #[command(flatten)]
    ci: CiFlags,

    #[command(flatten)]
    bots: BotFlags,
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
pub struct PullFlags {
    #[command(flatten)]
    pub run: RunFlags,

    #[command(flatten)]
    pub github: GithubFlags,

    /// Let a fork's code run here: that of its current head, or of the one given
    #[arg(long, value_name = "SHA", num_args = 0..=1, require_equals = true, overrides_with = "trust_fork", value_parser = commit_prefix)]
    trust_fork: Option<Option<String>>,

    /// Also post open findings beside their code, and resolve each when it closes
    #[arg(long)]
    inline_comments: bool,

    /// Take a lease on GitHub first, so that no other machine pays for the same turn
    #[arg(long, help_heading = "GitHub")]
    lease: bool,

    /// On approval, list or file the findings that did not block [default: ignore]
    #[arg(long, value_name = "MODE")]
    approved_followups: Option<FollowUpMode>,
}

fn commit_prefix(text: &str) -> Result<String, String> {
    let is_id = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id {
        Ok(text.to_lowercase())
    } else {
        Err("give at least seven digits of a commit id".into())
    }
}

fn step_commands(line: CommandLine, pr: &Reference) -> Commands {
    let line = line.without(&["head-sha"]);
    let [again, fix, whole] =
        ["pr-round", "pr-fix", "pr"].map(|name| line.as_command(name, pr).to_string());
    Commands {
        again,
        fix,
        whole,
        ..Commands::default()
    }
}

impl PullFlags {
    async fn open(
        &self,
        pr: &Reference,
        mode: Mode,
        output: Output,
        global: Global,
    ) -> Result<ForegroundRun> {
        self.open_with(pr, mode, json!({}), false, output, global)
            .await
    }

    /// `more` holds the settings from the command's own flags.
    pub async fn open_with(
        &self,
        pr: &Reference,
        mode: Mode,
        more: Value,
        merges: bool,
        output: Output,
        global: Global,
    ) -> Result<ForegroundRun> {
        let trust = match &self.trust_fork {
            None => ForkTrust::None,
            Some(None) => ForkTrust::Current,
            Some(Some(head)) => ForkTrust::Head(head.clone()),
        };
        let commands = |session: &Session| {
            // The trust was given for this head, and a command that we suggest must not pass it to another.
            let line = CommandLine::typed().pinning("trust-fork", session.head().as_str());
            if matches!(output, Output::Step { .. }) {
                step_commands(line, pr)
            } else {
                loop_commands(line)
            }
        };
        let target = TargetName::Pull(self.github.locate(pr)?, trust);
        let settings = json!({"lease": self.lease.then_some(true), "inline_comments": self.inline_comments.then_some(true), "approved_followups": self.approved_followups});
        let order = RunArgs {
            target,
            mode,
            merges,
            output,
            flags: &self.run,
            github: &self.github,
            settings: joined(settings, more),
        };
        let mut foreground = ForegroundRun::open(order, commands, global).await?;
        foreground.keys = json!({"pr": pr.number});
        Ok(foreground)
    }
}

pub async fn run_loop(args: LoopArgs, global: Global) -> Result<u8> {
    let mode = match (args.triage, args.review_only) {
        (true, _) => Mode::Triage,
        (false, true) => Mode::Review,
        (false, false) => Mode::Loop,
    };
    let output = Output::Loop(args.format);
    let settings = joined(args.ci.settings(), args.bots.settings());
    args.flags
        .open_with(&args.pr, mode, settings, args.ci.auto_merge, output, global)
        .await?
        .complete(output, global)
        .await
}

pub async fn run_round(RoundArgs { head_sha, step }: RoundArgs, global: Global) -> Result<u8> {
    let foreground = step
        .flags
        .open(&step.pr, Mode::Review, step.output(), global)
        .await?;
    let head = foreground.run.session().head();
    if let Some(expected) = head_sha.filter(|expected| !head.as_str().starts_with(expected)) {
        return Err(failure(
            format!("the head is {}, not {expected}", head.short()),
            "push that commit first, or leave --head-sha out",
        ));
    }
    foreground.complete(step.output(), global).await
}

pub async fn run_fix(step: StepArgs, global: Global) -> Result<u8> {
    let mut foreground = step
        .flags
        .open(&step.pr, Mode::Fix, step.output(), global)
        .await?;
    if step.flags.run.dry_run {
        return foreground.complete(step.output(), global).await;
    }
    let previous_head = foreground.run.session().head().clone();
    let mut finished = foreground.drive().await?;
    let (fix, asked) = (foreground.run.new_fix(), foreground.run.asked_coder());
    let count = |addressed: bool| {
        fix.iter()
            .flat_map(|fix| &fix.response.answers)
            .filter(|answer| (answer.stance == Stance::Addressed) == addressed)
            .count()
    };
    let mut keys = json!({
        "pr": step.pr.number,
        "noop": false,
        "previous_head_sha": fix.and_then(|fix| fix.commits.as_ref()).map_or(&previous_head, |commits| &commits.from),
        "addressed_item_count": count(true),
        "remaining_item_count": if fix.is_some() { count(false) } else { finished.outcome.blocking_items.len() },
    });
    let outcome = &mut finished.outcome;
    let needs_review = matches!(
        finished.ending,
        Ending::Stop(Stop::Unavailable(_) | Stop::ReviewOnly | Stop::GateFailed)
    );
    if needs_review && (fix.is_some() || !asked) {
        outcome.message = match (fix, outcome.missing_reviewers.as_slice()) {
            (Some(_), _) => format!(
                "The coder has answered; {} awaits review.",
                outcome.head_sha.short()
            ),
            (None, []) => "The round has no finding for the coder to answer.".into(),
            (None, missing) => format!(
                "There is no complete round on {}: {} must review it first.",
                outcome.head_sha.short(),
                crate::text::list(missing)
            ),
        };
    }
    if fix.is_none() && !asked && matches!(finished.ending, Ending::Stop(_)) {
        keys = joined(
            keys,
            json!({"state": "noop", "noop": true, "reason": outcome.message}),
        );
    }
    // A coder that was asked and gave nothing is no verdict.
    let has_failed =
        fix.is_none() && asked && !matches!(finished.ending, Ending::Stop(Stop::Host(_)));
    if has_failed
        && matches!(
            finished.ending,
            Ending::Stop(Stop::Unavailable(_) | Stop::Quota(_))
        )
    {
        outcome.next_command = Some(foreground.run.commands().fix);
    }
    Ok(step.output().print(finished, keys, has_failed, global))
}

impl StepArgs {
    fn output(&self) -> Output {
        Output::Step {
            exit_code: self.exit_code,
        }
    }
}
