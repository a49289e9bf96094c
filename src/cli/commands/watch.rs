//! `agent-loop watch`: `pr` or `issue` on every labelled target, each in a process of its own.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cli::flags::ci::CiFlags;
use crate::cli::flags::run::RunFlags;
use crate::cli::flags::shared::FollowUpFlag;
use crate::cli::flags::target::{AccessFlags, GithubFlags};
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::detach;
use crate::cli::invocation::foreground::Foreground;
use crate::cli::terminal::output;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::{Format, Output};
use crate::cli::terminal::signals::Signals;
use crate::config::{OnQuota, Seconds};
use crate::error::usage;
use crate::github::{Reference, RepoName};
use crate::text::{digest, one_line, printable, sorted_json};
use crate::workflow::env::command::CommandEnv;
use crate::workflow::explain;
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::resting::Aim;
use crate::workflow::unattended::watch::Watchlist;
use crate::workflow::unattended::watcher::{Pace, WatchCommand, Watcher};

const DEFAULT_JOBS: usize = 2;
const DEFAULT_VENDOR_JOBS: &str = "2";

#[derive(clap::Args)]
#[command(mut_arg("jobs", |jobs| jobs.help(format!("Targets at once [default: {DEFAULT_JOBS}]")).help_heading(None)))]
pub struct Args {
    /// A repository to watch; repeatable [default: the checkout's remote]
    #[arg(long, value_name = "OWNER/REPO", num_args = 1.., value_delimiter = ',')]
    repo: Vec<RepoName>,

    /// Work on what somebody with write access has given this label
    #[arg(long)]
    label: String,

    /// Make one pass, and exit
    #[arg(long)]
    once: bool,

    /// Only list what is due
    #[arg(long)]
    list: bool,

    /// The time between passes
    #[arg(long, value_name = "DURATION", default_value = "60", conflicts_with_all = ["once", "list"])]
    interval: Seconds,

    /// Review pull requests without fixing them, and leave issues alone
    #[arg(long, conflicts_with = "plan_first")]
    review_only: bool,

    // The rest go to each target's command.
    /// Have each issue planned, and stop there
    #[arg(long)]
    plan_first: bool,

    /// With --plan-first, have each approved plan implemented
    #[arg(long, requires = "plan_first")]
    implement_after_approval: bool,

    #[command(flatten)]
    follow_ups: FollowUpFlag,

    /// Also post open findings beside their code
    #[arg(long)]
    inline_comments: bool,

    #[command(flatten)]
    run: RunFlags,

    #[command(flatten)]
    access: AccessFlags,

    #[command(flatten)]
    ci: CiFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let github = GithubFlags {
        repo: None,
        access: args.access,
    };
    let mut foreground =
        Foreground::new(invocation, &args.run, &github, Output::Loop(Format::Text)).await?;
    let (env, _) = foreground.set_up()?;
    args.ci.apply(&mut foreground.settings);
    let settings = foreground.set_up()?.0.own_layers().settings()?;
    let aim = Aim {
        is_review_only: args.review_only,
        ends_with_plan: args.plan_first && !args.implement_after_approval,
        lands: args.ci.auto_merge || settings.watch_pending_ci || settings.managed_ci,
    };
    if foreground.settings.on_quota == Some(OnQuota::Schedule) {
        return Err(usage(
            "watch installs no timers",
            "leave --on-quota out: a later pass goes on once the quota is back",
        ));
    }
    let mut lists = Vec::new();
    if args.repo.is_empty() {
        lists.push(Watchlist::open(env.clone(), None, &args.label).await?);
    }
    for repo in &args.repo {
        lists.push(Watchlist::open(env.clone(), Some(repo), &args.label).await?);
    }

    let mut line = line_for_targets(invocation, &env)?;
    let terms = (!args.list).then(|| terms(&line, &env));
    let mut first_look = Timestamp::now();
    if args.run.unattended.now {
        line = line.with_switch("now");
        first_look = Timestamp::MAX;
    }
    let mut watcher = Watcher::new(lists, TargetCommand(line), terms, !args.review_only);
    let only_lists = args.list || args.run.dry_run;
    watcher.look(first_look, only_lists.then_some(aim)).await;

    let mut reports = Vec::new();
    let mut text = String::new();
    if only_lists {
        reports = watcher.describe_waiting();
        text = reports.iter().map(as_text).collect();
    } else {
        detach::release_caller();
        let mut signals = Signals::listen()?;
        let pace = Pace {
            jobs: args.run.jobs.map_or(DEFAULT_JOBS, usize::from),
            interval: (!args.once).then_some(args.interval.0),
        };
        let tell = |report: Value| {
            if !invocation.json {
                output::text(&as_text(&report));
            } else if args.once {
                reports.push(report);
            } else {
                output::text(&format!("{report}\n"));
            }
        };
        if let Some(interruption) = watcher.work(pace, signals.answer(), tell).await? {
            return Ok(Reply::interrupted(interruption));
        }
    }
    let exit = Exit::done_if(!watcher.has_failed());
    Ok(Reply::new(&json!({"targets": reports}), text).with_exit(exit))
}

/// The flags that each target's command gets, as far as it has them.
fn line_for_targets(invocation: &Invocation, env: &CommandEnv) -> Result<CommandLine> {
    let mut line = invocation.line.clone().without(&["repo", "jobs", "detach"]);
    for flag in ["lease", "no-input", "json", "quiet"] {
        line = line.with_switch(flag);
    }
    if env.own_layers().settings()?.vendor_jobs.is_none() {
        line = line.with_value("vendor-jobs", DEFAULT_VENDOR_JOBS);
    }
    Ok(line)
}

/// A digest of the flags and settings that bear on a target's result.
fn terms(line: &CommandLine, env: &CommandEnv) -> String {
    let line = line.clone().without(&["once", "interval"]);
    let mut settings = env.own_layers().tree();
    settings["jobs"] = Value::Null;
    digest(&[&line.to_string(), &sorted_json(&settings).to_string()])
}

struct TargetCommand(CommandLine);

impl WatchCommand for TargetCommand {
    fn words(&self, name: &str, target: &Reference) -> Vec<String> {
        self.0.as_command(name, target).words()
    }

    fn report_unreadable(&self, repo: &RepoName, error: &anyhow::Error) {
        anstream::eprintln!("error: {repo}: {}", explain(error).message);
    }
}

fn as_text(report: &Value) -> String {
    let said: Vec<String> = ["stop_reason", "message", "error"]
        .iter()
        .filter_map(|key| report[key].as_str())
        .map(one_line)
        .collect();
    let url = report["url"].as_str().unwrap_or_default();
    let line = format!("{url}  {}", said.join(": "));
    printable(line.trim_end()) + "\n"
}
