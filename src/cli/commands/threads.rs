//! `agent-loop threads`: the loop on a pull request, with its review bots as the reviewers.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::pr::PullFlags;
use crate::cli::Global;
use crate::cli::flags::bots::BotFlags;
use crate::cli::flags::run::joined;
use crate::cli::invocation::foreground::{ForegroundRun, Output, print_dry_run, set_up, watch};
use crate::cli::invocation::lifecycle;
use crate::cli::terminal::output;
use crate::cli::terminal::output::Format;
use crate::config::{SeatSpec, Seconds};
use crate::engine::bots::ThreadState;
use crate::engine::{Mode, Stop};
use crate::error::{unavailable, usage};
use crate::github::Reference;
use crate::report::Ending;
use crate::text::printable;
use crate::workflow::bots::survey;
use crate::workflow::bots::survey::AuthorChoice;
use crate::workflow::env::command::Intent;
use crate::workflow::session::Session;
use crate::workflow::targets::{ForkTrust, TargetName};
use crate::workflow::unattended::pause::Ended;

#[derive(clap::Args)]
#[group(skip)]
#[command(
    mut_arg("timeout", |arg| arg.alias(None).help("The longest wait for a bot's review of one head [default: 15m]").help_heading("Review bots")),
    mut_arg("bot_timeout", |arg| arg.hide(true).conflicts_with("timeout")),
    mut_arg("reviewer", |arg| arg.hide(true)),
    mut_arg("reviewers", |arg| arg.hide(true)),
    mut_arg("block_on", |arg| arg.help("The lowest severity that is fixed [default: low]")),
)]
pub struct Args {
    /// A number, a URL or OWNER/REPO#N
    pr: Reference,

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

    /// For the host: run the gate on your commit and print the cycle's receipt, before you push
    #[arg(long)]
    cycle_summary: bool,

    /// With --cycle-summary: what the fix changes that tests may not cover; repeatable
    #[arg(long, value_name = "TEXT", requires = "cycle_summary")]
    semantic_risk: Vec<String>,

    /// The time limit of one turn [default: 2h]
    #[arg(long, value_name = "DURATION", help_heading = "Agents")]
    turn_timeout: Option<Seconds>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    bots: BotFlags,

    #[command(flatten)]
    flags: PullFlags,
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let (run, github) = (&args.flags.run, &args.flags.github);
    let (choice, settings) = args.wishes(&run.settings().await?)?;
    let (env, progress) = set_up(run, github, settings.clone(), global).await?;
    let session = Session::open(
        env,
        &TargetName::Pull(github.locate(&args.pr)?, ForkTrust::None),
        Intent::Read,
    )
    .await?;
    if args.list {
        return args.print_list(&session, &choice, global).await;
    }

    let (timeout, heartbeat) = (
        session.settings().bot_timeout,
        session.settings().heartbeat_seconds.as_limit(),
    );
    let patience = if run.dry_run || args.cycle_summary {
        Duration::ZERO
    } else {
        timeout.0
    };
    let mut seats = match watch(
        &progress,
        heartbeat,
        survey::await_seats(&session, &choice, patience),
    )
    .await?
    {
        Ok(seats) => seats?,
        Err(code) => return Ok(output::interrupted(code, global)),
    };
    if seats.is_empty() && run.dry_run {
        let steps = [format!("wait up to {timeout} for a review bot to appear")];
        return Ok(print_dry_run(
            &args.pr.to_string(),
            &steps,
            None,
            json!({"pr": args.pr.number}),
            global,
        ));
    } else if seats.is_empty() {
        let message = format!(
            "no known review bot has written on the pull request, within {}",
            Seconds(patience)
        );
        return Err(unavailable(
            message,
            "name one with --author, and it will be asked; or run this again later",
        ));
    }
    let preferences = survey::preferences(&session)?;
    drop(session);

    let output = Output::Loop(args.format);
    loop {
        let settings = joined(
            joined(settings.clone(), json!({"reviewers": seats})),
            preferences.clone(),
        );
        let mut foreground = args
            .flags
            .open_with(&args.pr, Mode::Loop, settings, false, output, global)
            .await?;
        if args.cycle_summary {
            return summarise(foreground, &args.semantic_risk, global).await;
        } else if run.dry_run {
            return foreground.complete(output, global).await;
        }
        let finished = foreground.drive().await?;
        // Another bot may have written meanwhile. Each pass seats one more, so this ends.
        let mut newcomers = match finished.code {
            0 if matches!(finished.ending, Ending::Stop(Stop::Approved(_))) => {
                survey::await_seats(foreground.run.session(), &choice, Duration::ZERO).await?
            }
            _ => Vec::new(),
        };
        newcomers.retain(|seat| !seats.contains(seat));
        if newcomers.is_empty() {
            return Ok(output.print(finished, foreground.keys, false, global));
        }
        seats.extend(newcomers);
    }
}

impl Args {
    /// Here `--reviewer` names a bot, and `--timeout` is the wait for it.
    fn wishes(&self, shared: &Value) -> Result<(AuthorChoice, Value)> {
        let reviewers: Vec<SeatSpec> = serde_json::from_value(shared["reviewers"].clone())?;
        let reviewers = reviewers
            .iter()
            .map(|seat| seat.bot().unwrap_or(&seat.agent));
        let authors = self
            .author
            .iter()
            .map(|name| name.trim_start_matches("bot:"));
        let choice = AuthorChoice {
            named: authors.chain(reviewers).map(Into::into).collect(),
            people: self.include_humans,
        };
        let mut settings = joined(
            self.bots.settings(),
            json!({"timeout": self.turn_timeout, "reviewers": []}),
        );
        if !shared["timeout"].is_null() {
            settings["bot_timeout"] = shared["timeout"].clone();
        }
        Ok((choice, settings))
    }

    async fn print_list(
        &self,
        session: &Session,
        choice: &AuthorChoice,
        global: Global,
    ) -> Result<u8> {
        let wanted = [
            true,
            self.include_addressed_by_reply,
            self.include_outdated,
            self.include_resolved,
        ];
        let states: Vec<_> = ThreadState::ALL
            .into_iter()
            .zip(wanted)
            .filter_map(|(state, is)| is.then_some(state))
            .collect();
        let listing = survey::list_threads(session, choice, &states).await?;
        match self.format {
            _ if global.json => {
                output::json(&joined(json!(listing), json!({"pr": self.pr.number})))
            }
            Format::Text | Format::Json => output::text(&listing.text()),
            Format::Markdown => output::text(&listing.markdown()),
            Format::Sarif | Format::Github => {
                return Err(usage(
                    "--list has no such format",
                    "use text, json or markdown",
                ));
            }
        }
        Ok(0)
    }
}

async fn summarise(mut foreground: ForegroundRun, risks: &[String], global: Global) -> Result<u8> {
    let summary = foreground
        .attend(async |run| run.summarise_cycle(risks).await)
        .await?;
    let again = foreground.run.commands().again;
    let (code, advice) = match (summary.may_push, summary.has_failed()) {
        (true, _) => (0, format!("Push it, then run: {again}")),
        (false, false) => (0, "This was a dry run, so nothing is verified.".into()),
        (false, true) => (
            4,
            format!(
                "{}\nMend that, commit, and run this again. Do not push.",
                summary.output_tail
            ),
        ),
    };
    let result = joined(
        json!(summary),
        json!({"next_command": summary.may_push.then_some(again)}),
    );
    lifecycle::conclude(&result, Ended::Settled);
    match global.json {
        true => output::json(&result),
        false => output::text(&printable(&format!("{}\n\n{advice}\n", summary.receipt))),
    }
    Ok(code)
}
