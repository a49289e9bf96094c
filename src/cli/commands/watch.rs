//! `agent-loop watch`: `pr` or `issue` on every labelled target, each in a process of its own.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::watch::Receiver;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::cli::Global;
use crate::cli::flags::ci::CiFlags;
use crate::cli::flags::run::RunFlags;
use crate::cli::flags::target::{AccessFlags, GithubFlags};
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::foreground::set_up;
use crate::cli::terminal::output;
use crate::cli::terminal::output::Signals;
use crate::config::{FollowUpMode, Seconds};
use crate::error::usage;
use crate::github::{Labelled, Reference, RepoName};
use crate::process::{Child, Launch, Stream, Tail};
use crate::text::{digest, one_line, printable};
use crate::workflow::explain;
use crate::workflow::unattended::watch::{Occasion, Watchlist};

const DEFAULT_JOBS: usize = 2;
const DEFAULT_VENDOR_JOBS: &str = "2";

#[derive(clap::Args)]
#[command(mut_arg("jobs", |jobs| jobs.help("Targets at once [default: 2]").help_heading(None)))]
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

    /// On approval, list or file the findings that did not block [default: ignore]
    #[arg(long, value_name = "MODE")]
    approved_followups: Option<FollowUpMode>,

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

/// A target, and the place of its repository in the list.
type WatchedTarget = (usize, Labelled);

#[derive(Clone, Copy)]
struct Pace {
    jobs: usize,
    /// Between passes; `None` for a single one.
    interval: Option<Duration>,
}

struct Watcher {
    lists: Vec<Watchlist>,
    line: CommandLine,
    terms: String,
    only_lists: bool,
    takes_issues: bool,
    waiting: VecDeque<WatchedTarget>,
    in_hand: HashSet<(usize, u32)>,
    has_failed: bool,
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let github = GithubFlags {
        repo: None,
        access: args.access,
    };
    let (env, _) = set_up(&args.run, &github, json!({}), global).await?;
    if args.run.settings().await?["on_quota"] == "schedule" {
        return Err(usage(
            "watch installs no timers",
            "leave --on-quota out: a later pass goes on once the quota is back",
        ));
    }
    let mut lists = Vec::new();
    for repo in args
        .repo
        .iter()
        .map(Some)
        .chain(args.repo.is_empty().then_some(None))
    {
        lists.push(Watchlist::open(env.clone(), repo, &args.label).await?);
    }
    let mut line = CommandLine::typed()
        .without(&["repo", "jobs", "detach", "json", "quiet", "q", "no-input"])
        .with(&["--lease", "--no-input", "--json", "--quiet"]);
    if env.own_layers().settings()?.vendor_jobs.is_none() {
        line = line.with(&["--vendor-jobs", DEFAULT_VENDOR_JOBS]);
    }
    let lasting = line.clone().without(&["once", "interval"]);
    if args.run.unattended.now {
        line = line.with(&["--now"]);
    }
    let mut settings = env.own_layers().tree();
    settings["jobs"] = Value::Null;
    let mut watcher = Watcher {
        terms: digest(&[&lasting.to_string(), &settings.to_string()]),
        only_lists: args.list,
        lists,
        line,
        takes_issues: !args.review_only,
        waiting: VecDeque::new(),
        in_hand: HashSet::new(),
        has_failed: false,
    };
    watcher
        .look(if args.run.unattended.now {
            Timestamp::MAX
        } else {
            Timestamp::now()
        })
        .await;
    let mut reports = Vec::new();
    if args.list || args.run.dry_run {
        reports.extend(watcher.waiting.iter().map(|job| watcher.describe(job)));
        reports.iter().filter(|_| !global.json).for_each(say);
    } else {
        crate::cli::invocation::detach::let_go();
        let (mut running, mut signals) = (JoinSet::new(), Signals::listen()?);
        let (stop, stopped) = tokio::sync::watch::channel(());
        let pace = Pace {
            jobs: args.run.jobs.map_or(DEFAULT_JOBS, usize::from),
            interval: (!args.once).then_some(args.interval.0),
        };
        let tell = |report: Value| match (global.json, args.once) {
            (false, _) => say(&report),
            (true, false) => output::text(&format!("{report}\n")),
            (true, true) => reports.push(report),
        };
        tokio::select! {
            result = watcher.work(&mut running, pace, &stopped, tell) => result?,
            code = signals.answer() => {
                drop(stop);
                running.join_all().await;
                return Ok(output::interrupted(code, global));
            }
        }
    }
    if global.json {
        output::json(&json!({"targets": reports}));
    }
    Ok(u8::from(watcher.has_failed))
}

fn say(report: &Value) {
    let said = ["stop_reason", "message", "error"]
        .iter()
        .filter_map(|key| report[key].as_str())
        .map(one_line)
        .collect::<Vec<_>>();
    output::text(&printable(
        format!(
            "{}  {}",
            report["url"].as_str().unwrap_or_default(),
            said.join(": ")
        )
        .trim_end(),
    ));
    output::text("\n");
}

/// Once `stop` closes, the run is asked to end, so that it can give its lease back.
async fn work_on(
    command: CommandLine,
    job: WatchedTarget,
    mut stop: Receiver<()>,
) -> (WatchedTarget, u8, Value) {
    let run = async {
        let words = ["--watched"]
            .into_iter()
            .chain(command.words().map(String::as_str));
        let mut child = Child::spawn(&Launch::new(std::env::current_exe()?, words))?;
        let (mut stdout, mut stderr) = (Vec::new(), Tail::default());
        let report = loop {
            tokio::select! {
                output = child.read() => match output {
                    Some((Stream::Stdout, bytes)) => stdout.extend_from_slice(bytes),
                    Some((Stream::Stderr, bytes)) => stderr.push(bytes),
                    None => break child.wait().await,
                },
                _ = stop.changed() => break child.stop().await,
            }
        };
        let result = serde_json::from_slice(&stdout).unwrap_or_else(
            |_| json!({"error": format!("it ended without a result. {}", stderr.text())}),
        );
        anyhow::Ok((
            report
                .exit
                .code()
                .and_then(|code| u8::try_from(code).ok())
                .unwrap_or(1),
            result,
        ))
    };
    let (code, result) = run
        .await
        .unwrap_or_else(|error| (1, json!({"error": format!("{error:#}")})));
    (job, code, result)
}

impl Watcher {
    /// Ends only after a single pass.
    async fn work(
        &mut self,
        running: &mut JoinSet<(WatchedTarget, u8, Value)>,
        pace: Pace,
        stop: &Receiver<()>,
        mut tell: impl FnMut(Value),
    ) -> Result<()> {
        let interval = pace
            .interval
            .unwrap_or_default()
            .max(Duration::from_millis(100));
        let mut next_pass = Instant::now() + interval;
        while pace.interval.is_some() || !self.in_hand.is_empty() {
            while running.len() < pace.jobs
                && let Some(job) = self.waiting.pop_front()
            {
                running.spawn_local(work_on(self.command(&job), job, stop.clone()));
            }
            tokio::select! {
                Some(ended) = running.join_next() => tell(self.take_result(ended?)),
                () = tokio::time::sleep_until(next_pass), if pace.interval.is_some() => {
                    self.look(Timestamp::now()).await;
                    next_pass = Instant::now() + interval;
                }
            }
        }
        Ok(())
    }

    /// A repository that cannot be read does not stop the others.
    async fn look(&mut self, time: Timestamp) {
        let occasion = Occasion {
            terms: (!self.only_lists).then_some(&self.terms),
            time,
        };
        for (place, list) in self.lists.iter().enumerate() {
            match list
                .due(&occasion, |target| {
                    self.in_hand.contains(&(place, target.number))
                        || !(target.is_pull || self.takes_issues)
                })
                .await
            {
                Ok(due) => {
                    self.in_hand
                        .extend(due.iter().map(|target| (place, target.number)));
                    self.waiting
                        .extend(due.into_iter().map(|target| (place, target)));
                }
                Err(error) => {
                    self.has_failed = true;
                    anstream::eprintln!("error: {}: {}", list.repo(), explain(&error).message);
                }
            }
        }
    }

    fn command(&self, (place, target): &WatchedTarget) -> CommandLine {
        let reference = Reference {
            repo: Some(self.lists[*place].repo().clone()),
            number: target.number,
        };
        self.line
            .as_command(if target.is_pull { "pr" } else { "issue" }, &reference)
    }

    fn describe(&self, (place, target): &WatchedTarget) -> Value {
        json!({"repo": self.lists[*place].repo().to_string(), "number": target.number, "kind": if target.is_pull { "pr" } else { "issue" }, "url": target.url})
    }

    fn take_result(&mut self, (job, code, result): (WatchedTarget, u8, Value)) -> Value {
        let (mut report, (place, target)) = (self.describe(&job), job);
        self.in_hand.remove(&(place, target.number));
        self.has_failed |= matches!(code, 1 | 2)
            | self.lists[place]
                .note_result(&target, &self.terms, code, &result)
                .is_err();
        report["exit_code"] = code.into();
        for key in ["state", "stop_reason", "error", "resume_at", "next_command"] {
            report[key] = result[key].clone();
        }
        report["message"] = if result["error"].is_null() {
            result["message"].clone()
        } else {
            Value::Null
        };
        report
    }
}
