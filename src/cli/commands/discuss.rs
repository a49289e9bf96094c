//! `agent-loop discuss`.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::cli::Global;
use crate::cli::flags::run::RunFlags;
use crate::cli::flags::target::GithubFlags;
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::foreground::{print_dry_run, set_up, watch};
use crate::cli::terminal::output;
use crate::config::{SeatSpec, Seconds};
use crate::engine::discussion::{OnFailure, ResearchMode, ResultMode};
use crate::error::{FailureKind, usage};
use crate::github::Reference;
use crate::report::StopReason;
use crate::report::discussion::{DiscussionEnding, summary};
use crate::workflow::discussion::{Discussion, Options};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::targets::{IssueRef, TargetName};
use crate::workflow::unattended::pause::Ended;

/// The shared flags that are about reviewing or changing code, each with the setting that it makes.
const CODE_FLAGS: [(&str, &str); 15] = [
    ("max-calls", "max_calls"),
    ("max-cost", "max_cost"),
    ("max-time", "max_time"),
    ("max-tokens", "max_tokens"),
    ("arbiter", "arbiter"),
    ("block-on", "block_on"),
    ("coder", "coder"),
    ("dangerous-agent-permissions", "dangerous_agent_permissions"),
    ("exclude", "exclude"),
    ("max-rounds", "max_rounds"),
    ("no-pre-review-tests", "pre_review_tests"),
    ("test-command", "test_command"),
    ("test-timeout", "test_timeout"),
    ("test-workdir", "test_workdir"),
    ("verify-findings", "verify_findings"),
];

#[derive(clap::Args)]
#[command(mut_args = as_in_a_discussion)]
pub struct Args {
    /// A number, a URL or OWNER/REPO#N
    issue: Reference,

    /// The branch that the debaters read [default: the repository's default]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,

    /// Vote on what to do with the issue, or answer its question [default: triage, or that of the issue's last discussion]
    #[arg(long, value_name = "MODE", value_parser = one_of::<ResultMode>(&["triage", "answer"]))]
    discuss_result_mode: Option<ResultMode>,

    /// How many rounds of rebuttal may follow the first round
    #[arg(long, value_name = "N", default_value_t = 2)]
    discuss_max_rounds: u32,

    /// Who sets each round's agenda, compares the last answers and sums up a deadlock
    #[arg(long, value_name = "SEAT")]
    discuss_analyzer: Option<SeatSpec>,

    /// Whether debaters look facts up online
    #[arg(long, value_name = "MODE", default_value = "none", value_parser = one_of::<ResearchMode>(&["none", "auto", "required"]))]
    discuss_research: ResearchMode,

    /// The time limit of a debater's turn, with its retries
    #[arg(long, value_name = "DURATION")]
    discuss_debater_timeout: Option<Seconds>,

    /// Stop when a debater gives nothing, or close the round without it
    #[arg(long, value_name = "POLICY", default_value = "fail", value_parser = one_of::<OnFailure>(&["fail", "partial"]))]
    discuss_on_debater_failure: OnFailure,

    /// If all vote to split, file the proposed issues
    #[arg(long)]
    materialize_split_issues: bool,

    /// The most issues that a split may file [default: 15]
    #[arg(long, value_name = "N")]
    flat_child_limit: Option<usize>,

    // This asks for what is now always so.
    #[arg(long, hide = true)]
    discuss_parallel: bool,

    #[command(flatten)]
    run: RunFlags,

    #[command(flatten)]
    github: GithubFlags,
}

fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value::<T>(word.into()))
}

fn as_in_a_discussion(flag: clap::Arg) -> clap::Arg {
    let flag = if flag.get_help_heading() == Some("Review") {
        flag.help_heading(None)
    } else {
        flag
    };
    match flag.get_long() {
        Some("reviewer") => flag.help(
            "A debater, as AGENT[:MODEL][@EFFORT]; repeat it for more [default: two vendors]",
        ),
        Some("reviewers") => flag.help("Several debaters, separated by blanks or commas"),
        Some("jobs") => flag.help("Calls at once [default: 4, or one for each seat]"),
        Some("prompt-budget") => {
            flag.help("A round's positions get half of this in a prompt [default: 240000]")
        }
        Some(name) if CODE_FLAGS.iter().any(|(unused, _)| *unused == name) => flag.hide(true),
        _ => flag,
    }
}

impl Args {
    async fn refuse_code_flags(&self) -> Result<()> {
        let settings = self.run.settings().await?;
        if settings["on_quota"] == "swap" {
            return Err(usage(
                "a debater can have no stand-in",
                "name another with --reviewer, or use --on-quota wait",
            ));
        }
        let is_given = |key: &str| !settings[key].is_null() && settings[key] != json!([]);
        let Some((flag, _)) = CODE_FLAGS.iter().find(|(_, key)| is_given(key)) else {
            return Ok(());
        };
        let hint = match *flag {
            "max-rounds" | "max-calls" | "max-cost" | "max-time" | "max-tokens" => {
                "use --discuss-max-rounds, which counts the rounds after the first"
            }
            "coder" => "name each debater with --reviewer",
            "arbiter" => "leave it out; --discuss-analyzer names an agent that sums the debate up",
            _ => "leave it out: debaters only read",
        };
        Err(usage(format!("a discussion has no use for --{flag}"), hint))
    }

    fn options(&self) -> Options {
        Options {
            mode: self.discuss_result_mode,
            research: self.discuss_research,
            analyzer: self.discuss_analyzer.clone(),
            rebuttal_rounds: self.discuss_max_rounds,
            on_failure: self.discuss_on_debater_failure,
            debater_timeout: self.discuss_debater_timeout.map(Seconds::as_limit),
            files_split_issues: self.materialize_split_issues,
            refresh: self.run.refresh(),
            base: self.base.clone(),
            command: CommandLine::typed().to_string(),
        }
    }
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    args.refuse_code_flags().await?;
    let name = TargetName::Issue(IssueRef {
        base: args.base.clone(),
        ..IssueRef::new(args.github.locate(&args.issue)?)
    });
    let (env, progress) = set_up(
        &args.run,
        &args.github,
        json!({"flat_child_limit": args.flat_child_limit}),
        global,
    )
    .await?;
    let session = Session::open(
        env,
        &name,
        if args.run.dry_run {
            Intent::Read
        } else {
            Intent::Write
        },
    )
    .await?;
    if !args.run.dry_run {
        crate::cli::invocation::lifecycle::attach(&session, &args.options().command).await?;
    }
    let heartbeat = session.settings().heartbeat_seconds.as_limit();
    let mut discussion = Discussion::new(session, args.options()).await?;
    if args.run.dry_run {
        return dry_run(discussion, global).await;
    }
    discussion.save_summary(&discussion.outcome(None)?);
    let (ending, signal_code) = match watch(&progress, heartbeat, discussion.drive()).await? {
        Ok(ending) => (ending?, None),
        Err(code) => (DiscussionEnding::Interrupted, Some(code)),
    };
    let outcome = discussion.outcome(Some(&ending))?;
    discussion.save_summary(&outcome);
    crate::cli::invocation::lifecycle::conclude(
        &json!(outcome),
        Ended::of(outcome.stop_reason, outcome.resume_at),
    );
    if global.json {
        output::json(&outcome)
    } else {
        output::text(&summary(&outcome))
    }
    let is_misuse =
        matches!(&ending, DiscussionEnding::Failed(failure) if failure.kind == FailureKind::Usage);
    Ok(signal_code
        .or(outcome.stop_reason.map(StopReason::exit_code))
        .unwrap_or(if is_misuse { 2 } else { 1 }))
}

async fn dry_run(mut discussion: Discussion, global: Global) -> Result<u8> {
    let (ending, steps) = discussion.dry_run().await?;
    let outcome = discussion.outcome(ending.as_ref())?;
    let stop = ending.map(|_| format!("stop: {}", outcome.message));
    Ok(print_dry_run(
        &outcome.target,
        &steps,
        stop,
        json!(outcome),
        global,
    ))
}
