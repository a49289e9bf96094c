//! `agent-loop discuss`.

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::cli::flags::defaults::with_default;
use crate::cli::flags::run::RunFlags;
use crate::cli::flags::target::GithubFlags;
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::Foreground;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::{self, Format, Output};
use crate::config::{OnQuota, SeatSpec, Seconds, SettingsPatch};
use crate::engine::discussion::{OnFailure, ResearchMode, ResultMode};
use crate::error::{FailureKind, usage};
use crate::github::Reference;
use crate::report::discussion::{DiscussionEnding, summary};
use crate::workflow::discussion::{Discussion, FinishedDiscussion, Options};
use crate::workflow::session::Session;
use crate::workflow::targets::{IssueRef, TargetName};
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::pause::Ended;

type IsGiven = fn(&SettingsPatch) -> bool;

/// The shared flags that are about reviewing or changing code.
const CODE_FLAGS: [(&str, IsGiven); 16] = [
    ("max-calls", |patch| patch.max_calls.is_some()),
    ("max-cost", |patch| patch.max_cost.is_some()),
    ("max-time", |patch| patch.max_time.is_some()),
    ("max-tokens", |patch| patch.max_tokens.is_some()),
    ("arbiter", |patch| patch.arbiter.is_some()),
    ("block-on", |patch| patch.block_on.is_some()),
    ("coder", |patch| patch.coder.is_some()),
    ("dangerous-agent-permissions", |patch| {
        patch.dangerous_agent_permissions.is_some()
    }),
    ("exclude", |patch| !patch.exclude.is_empty()),
    ("max-rounds", |patch| patch.max_rounds.is_some()),
    ("no-pre-review-tests", |patch| {
        patch.pre_review_tests.is_some()
    }),
    ("test-command", |patch| patch.test_command.is_some()),
    ("setup-command", |patch| patch.setup_command.is_some()),
    ("test-timeout", |patch| patch.test_timeout.is_some()),
    ("test-workdir", |patch| patch.test_workdir.is_some()),
    ("verify-findings", |patch| patch.verify_findings.is_some()),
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
    #[arg(long, value_name = "AGENT")]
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

    #[arg(
        long,
        value_name = "N",
        help = with_default("The most issues that a split may file", |settings| settings.flat_child_limit)
    )]
    flat_child_limit: Option<usize>,

    // This flag of coding-review-agent-loop asks for what is now the default.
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
        Some("reviewer") => flag
            .help("A debater, as NAME[:MODEL][@EFFORT]; repeat it for more [default: two vendors]"),
        Some("reviewers") => flag.help("Several debaters, separated by blanks or commas"),
        Some("jobs") => flag.help("Calls at once [default: 4, or one for each debater]"),
        Some("prompt-budget") => flag.help(with_default(
            "A round's positions get half of this in a prompt",
            |settings| settings.prompt_budget,
        )),
        Some(name) if CODE_FLAGS.iter().any(|(unused, _)| *unused == name) => flag.hide(true),
        _ => flag,
    }
}

fn refuse_code_flags(settings: &SettingsPatch) -> Result<()> {
    if settings.on_quota == Some(OnQuota::Swap) {
        return Err(usage(
            "a debater can have no stand-in",
            "name another with --reviewer, or use --on-quota wait",
        ));
    }
    let Some((flag, _)) = CODE_FLAGS.iter().find(|(_, is_given)| is_given(settings)) else {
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

impl Args {
    fn options(&self, line: &CommandLine) -> Options {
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
            command: line.to_string(),
        }
    }
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let output = Output::Loop(Format::Text);
    let mut foreground = Foreground::new(invocation, &args.run, &args.github, output).await?;
    refuse_code_flags(&foreground.settings)?;
    foreground.settings.flat_child_limit = args.flat_child_limit;
    let name = TargetName::Issue(IssueRef {
        base: args.base.clone(),
        ..IssueRef::new(args.github.locate(&args.issue)?)
    });
    let (env, terminal) = foreground.set_up()?;
    let session = Session::open(env, &name, foreground.intent()).await?;
    if !args.run.dry_run {
        invocation
            .lifecycle
            .attach(&session, invocation.line.clone(), invocation.line.clone())
            .await?;
    }
    let discussion = Discussion::new(session, args.options(&invocation.line)).await?;
    if args.run.dry_run {
        return dry_run(discussion).await;
    }
    let FinishedDiscussion {
        outcome,
        ending,
        interruption,
    } = discussion.run(&terminal).await?;
    let exit = match (interruption, outcome.stop_reason, &ending) {
        (Some(interruption), _, _) => interruption.into(),
        (None, Some(reason), _) => reason.into(),
        (None, None, DiscussionEnding::Failed(failure)) if failure.kind == FailureKind::Usage => {
            Exit::Usage
        }
        (None, None, _) => Exit::Error,
    };
    let ended = Ended::of(outcome.stop_reason, outcome.resume_at);
    Ok(Reply::new(&outcome, summary(&outcome))
        .with_exit(exit)
        .concluding(json!(outcome), ended))
}

async fn dry_run(mut discussion: Discussion) -> Result<Reply> {
    let (ending, steps) = discussion.dry_run().await?;
    let outcome = discussion.outcome(ending.as_ref())?;
    let stop = ending.is_some().then_some(outcome.message.as_str());
    Ok(results::dry_run(
        &outcome.target,
        &steps,
        stop,
        json!(outcome),
    ))
}
