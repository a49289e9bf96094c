//! `agent-loop threads`: the loop on a pull request, with its review bots as the reviewers.

use anyhow::Result;
use serde_json::json;

use crate::cli::flags::bots::BotFlags;
use crate::cli::flags::defaults::with_default;
use crate::cli::flags::pull::PullFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::{Foreground, Suggest};
use crate::cli::terminal::reply::{Reply, joined};
use crate::cli::terminal::results::{self, Format, Output};
use crate::config::{SeatSpec, Seconds, SettingsPatch};
use crate::engine::bots::ThreadState;
use crate::error::usage;
use crate::github::Reference;
use crate::text::printable;
use crate::workflow::bots::host_cycle::CycleSummary;
use crate::workflow::bots::survey::{self, AuthorChoice};
use crate::workflow::drive::threads::{self, ThreadsEnd, ThreadsRequest};
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::targets::{ForkTrust, TargetName};
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::pause::Ended;

#[derive(clap::Args)]
#[group(skip)]
#[command(
    mut_arg("timeout", |arg| arg.alias(None).help(with_default("The longest wait for a bot's review of one head", |settings| settings.bot_timeout)).help_heading("Review bots")),
    mut_arg("bot_timeout", |arg| arg.hide(true).conflicts_with("timeout")),
    mut_arg("reviewer", |arg| arg.hide(true)),
    mut_arg("reviewers", |arg| arg.hide(true)),
    mut_arg("block_on", |arg| arg.help("The lowest severity that is fixed [default: low]")),
)]
pub struct Args {
    /// A number, a URL or OWNER/REPO#N [default: this branch's pull request]
    pr: Option<Reference>,

    /// A bot, by name or login; repeatable [default: every known bot that has written there]
    #[arg(long, value_name = "BOT", value_delimiter = ',')]
    author: Vec<String>,

    /// Also answer the threads of people with write access; they are never resolved
    #[arg(long)]
    include_humans: bool,

    /// Show the unresolved threads, most severe first; write nothing, and call no agent
    #[arg(long, conflicts_with_all = ["detach", "post_receipt", "sticky_receipt", "judge", "judge_mode", "cycle_summary"])]
    list: bool,

    /// Also list the resolved threads
    #[arg(long, requires = "list")]
    include_resolved: bool,

    /// Also list the outdated threads
    #[arg(long, requires = "list")]
    include_outdated: bool,

    /// Also list the threads that a maintainer has answered
    #[arg(long, requires = "list")]
    include_addressed_by_reply: bool,

    /// For the host: run the tests on your commit and print the cycle's receipt, before you push
    #[arg(long)]
    cycle_summary: bool,

    /// With --cycle-summary: what the fix changes that tests may not cover; repeatable
    #[arg(long, value_name = "TEXT", requires = "cycle_summary")]
    semantic_risk: Vec<String>,

    #[arg(
        long,
        value_name = "DURATION",
        help_heading = "Agent calls",
        help = with_default("The time limit of one turn", |settings| settings.timeout)
    )]
    turn_timeout: Option<Seconds>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    bots: BotFlags,

    #[command(flatten)]
    flags: PullFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let flags = &args.flags;
    let output = Output::Loop(args.format);
    let mut foreground = Foreground::new(invocation, &flags.run, &flags.github, output).await?;
    foreground.suggest = Suggest::Loop;
    let authors = args.authors(&foreground.settings.reviewers);
    args.apply(&mut foreground.settings);

    let reference = foreground.pull(args.pr.as_ref()).await?;
    let (env, terminal) = foreground.set_up()?;
    let pull = TargetName::Pull(flags.github.locate(&reference)?, ForkTrust::None);
    let session = Session::open(env, &pull, Intent::Read).await?;
    if args.list {
        return args.list_threads(&session, &authors, invocation).await;
    }

    let request = ThreadsRequest {
        target: flags.target(&reference)?,
        authors: &authors,
        dry_run: flags.run.dry_run,
        cycle_risks: args.cycle_summary.then_some(args.semantic_risk.as_slice()),
    };
    let keys = json!({"pr": reference.number});
    Ok(
        match threads::run(&foreground, &terminal, session, request).await? {
            ThreadsEnd::Run(end) => output.reply(end, keys, invocation.json),
            ThreadsEnd::WouldWait(timeout) => {
                let steps = [format!("wait up to {timeout} for a review bot to appear")];
                results::dry_run(&format!("pull request {reference}"), &steps, None, keys)
            }
            ThreadsEnd::Interrupted(interruption) => Reply::interrupted(interruption),
            ThreadsEnd::Cycle { summary, again } => reply_with_cycle(&summary, again),
        },
    )
}

impl Args {
    /// In this command, `--reviewer` names a bot, as `--author` does.
    fn authors(&self, reviewers: &[SeatSpec]) -> AuthorChoice {
        let authors = self
            .author
            .iter()
            .map(|name| name.trim_start_matches("bot:"));
        let reviewers = reviewers
            .iter()
            .map(|seat| seat.bot().unwrap_or(&seat.agent));
        AuthorChoice {
            named: authors.chain(reviewers).map(Into::into).collect(),
            people: self.include_humans,
        }
    }

    /// In this command, `--timeout` is the wait for a bot, and the bots that are found become the reviewers.
    fn apply(&self, patch: &mut SettingsPatch) {
        self.flags.apply(patch);
        self.bots.apply(patch);
        patch.bot_timeout = patch.timeout.or(patch.bot_timeout);
        patch.timeout = self.turn_timeout;
        patch.reviewers.clear();
    }

    async fn list_threads(
        &self,
        session: &Session,
        authors: &AuthorChoice,
        invocation: &Invocation,
    ) -> Result<Reply> {
        let wanted = [
            true,
            self.include_addressed_by_reply,
            self.include_outdated,
            self.include_resolved,
        ];
        let states: Vec<_> = ThreadState::ALL
            .into_iter()
            .zip(wanted)
            .filter_map(|(state, is_wanted)| is_wanted.then_some(state))
            .collect();
        let listing = survey::list_threads(session, authors, &states).await?;
        let result = joined(
            json!(listing),
            json!({"pr": session.conversation()?.thread.number}),
        );
        match self.format {
            _ if invocation.json => Ok(Reply::json(&result)),
            Format::Text | Format::Json => Ok(Reply::new(&result, listing.text())),
            Format::Markdown => Ok(Reply::new(&result, listing.markdown())),
            Format::Sarif | Format::Github => Err(usage(
                "--list has no such format",
                "use text, json or markdown",
            )),
        }
    }
}

fn reply_with_cycle(summary: &CycleSummary, again: String) -> Reply {
    let mut exit = Exit::Done;
    let advice = if summary.may_push {
        format!("Push it, then run: {again}")
    } else if summary.has_failed() {
        exit = Exit::NotApproved;
        format!(
            "{}\nMend that, commit, and run this again. Do not push.",
            summary.output_tail
        )
    } else {
        "This was a dry run, so nothing is verified.".into()
    };
    let result = joined(
        json!(summary),
        json!({"next_command": summary.may_push.then_some(again)}),
    );
    let text = printable(&format!("{}\n\n{advice}\n", summary.receipt));
    Reply::new(&result, text)
        .with_exit(exit)
        .concluding(result, Ended::Settled)
}
