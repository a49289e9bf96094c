//! `agent-loop flow`: a client of the running server.

mod client;
mod start;

use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use self::client::Client;
use self::start::{StartArgs, start};
use crate::cli::Global;
use crate::cli::flags::run::joined;
use crate::cli::terminal::output;
use crate::config::SeatSpec;
use crate::engine::flow::{Command as Action, Pace, Preset, ReviewerMode, RoleChoice};
use crate::report;
use crate::workflow::flow::preset_among;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Have a conversation's work reviewed whenever it says that it is ready
    Start(StartArgs),
    /// List the flows
    List,
    /// Hold a flow where it is; a review that is running goes on
    Pause(Which),
    /// Let a paused flow go on
    Resume(Which),
    /// Start a round now, or in manual mode take the next step
    Advance(Noted),
    /// Start a round while the implementer is fixing, without its marker
    ReviewNow(Noted),
    /// Review the tree again, for a flow that needs a decision
    RetryRound(Noted),
    /// Stop the running reviewer
    CancelRound(Which),
    /// Allow more rounds, and wait for the next marker
    Extend {
        #[command(flatten)]
        flow: Which,
        /// How many, up to 20
        #[arg(default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=20))]
        rounds: u32,
    },
    /// Wait for another marker after a verdict of COMMENT
    AnotherRound(Which),
    /// Set the round limit
    SetRoundLimit {
        #[command(flatten)]
        flow: Which,
        /// Up to 50; 0 is no limit
        rounds: u32,
    },
    /// Choose whether each step waits for you
    SetMode {
        #[command(flatten)]
        flow: Which,
        /// Who starts each review and each relay
        mode: Pace,
    },
    /// Change who reviews the rounds to come
    SetRoles {
        #[command(flatten)]
        flow: Which,
        #[command(flatten)]
        roles: RoleFlags,
    },
    /// End a flow and stop its reviewer; the implementer keeps its pane
    Close(Which),
}

#[derive(clap::Args)]
pub struct Which {
    /// The flow's id
    id: String,

    /// Check it, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Noted {
    #[command(flatten)]
    flow: Which,

    /// An instruction for the reviewer
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

#[derive(clap::Args)]
pub struct RoleFlags {
    /// Both roles, by a preset's name; `->` will do for its arrow
    #[arg(long, value_name = "NAME")]
    preset: Option<String>,

    /// The implementer, claude or codex, as AGENT[:MODEL][@EFFORT]
    #[arg(long, value_name = "SEAT", alias = "implementer")]
    coder: Option<SeatSpec>,

    /// The reviewer
    #[arg(long, value_name = "SEAT")]
    reviewer: Option<SeatSpec>,

    /// Where the reviewer runs
    #[arg(long, value_name = "MODE")]
    reviewer_mode: Option<ReviewerMode>,
}

pub async fn run(command: Command, global: Global) -> Result<u8> {
    let client = Client::new()?;
    let (flow, action) = match command {
        Command::Start(args) => {
            return Ok(print(&start(&client, &args).await?, args.dry_run, global));
        }
        Command::List => {
            let answer = client.ask(Method::GET, "flows", None).await?;
            let flows = answer["flows"].as_array().map_or(&[][..], Vec::as_slice);
            match flows {
                _ if global.json => output::json(&answer),
                [] => output::text("There is no flow. Start one with `agent-loop flow start`.\n"),
                flows => output::text(&flows.iter().map(report::flow).collect::<String>()),
            }
            return Ok(0);
        }
        Command::Pause(flow) => (flow, Action::Pause),
        Command::Resume(flow) => (flow, Action::Resume),
        Command::Advance(Noted { flow, note }) => (flow, Action::Advance { note }),
        Command::ReviewNow(Noted { flow, note }) => (flow, Action::ReviewNow { note }),
        Command::RetryRound(Noted { flow, note }) => (flow, Action::RetryRound { note }),
        Command::CancelRound(flow) => (flow, Action::CancelRound),
        Command::Extend { flow, rounds } => (
            flow,
            Action::Extend {
                rounds: Some(rounds),
            },
        ),
        Command::AnotherRound(flow) => (flow, Action::AnotherRound),
        Command::SetRoundLimit { flow, rounds } => (flow, Action::SetRoundLimit { rounds }),
        Command::SetMode { flow, mode } => (flow, Action::SetMode { mode }),
        Command::SetRoles { flow, roles } => {
            let (implementer, reviewer) = roles.castings(&client).await?;
            (
                flow,
                Action::SetRoles {
                    implementer,
                    reviewer,
                    reviewer_mode: roles.reviewer_mode,
                },
            )
        }
        Command::Close(flow) => (flow, Action::Close),
    };
    let (route, body) = (
        format!("flows/{}", crate::store::slug(&flow.id)),
        joined(json!(action), json!({"dryRun": flow.dry_run})),
    );
    Ok(print(
        &client.ask(Method::PATCH, &route, Some(body)).await?,
        flow.dry_run,
        global,
    ))
}

fn print(answer: &Value, dry_run: bool, global: Global) -> u8 {
    match global.json {
        true => output::json(&joined(answer.clone(), json!({"dry_run": dry_run}))),
        false => output::text(&format!(
            "{}{}",
            if dry_run {
                "Dry run; it would be:\n"
            } else {
                ""
            },
            report::flow(&answer["flow"])
        )),
    }
    0
}

impl RoleFlags {
    /// The implementer and the reviewer, as far as they are named.
    async fn castings(&self, client: &Client) -> Result<(Option<RoleChoice>, Option<RoleChoice>)> {
        let preset = match &self.preset {
            Some(name) => {
                let presets = Vec::<Preset>::deserialize(
                    &client.ask(Method::GET, "flows", None).await?["presets"],
                )?;
                Some(preset_among(&presets, name)?)
            }
            None => None,
        };
        let named = |seat: &Option<SeatSpec>| {
            seat.clone().map(|seat| RoleChoice {
                engine: seat.agent,
                model: seat.choice.model,
                effort: seat.choice.effort,
            })
        };
        let (implementer, reviewer) = preset
            .map(|roles| (roles.implementer, roles.reviewer))
            .unzip();
        Ok((
            named(&self.coder).or(implementer),
            named(&self.reviewer).or(reviewer),
        ))
    }
}
