//! `agent-loop flow`: a client of the running server.

mod client;
mod roles;
mod start;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use self::client::Client;
use self::roles::RoleFlags;
use self::start::{StartArgs, start};
use crate::cli::terminal::reply::{Reply, joined};
use crate::engine::flow::{Command as Action, Pace};
use crate::report;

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

pub async fn run(command: Command) -> Result<Reply> {
    let client = Client::new()?;
    let (flow, action) = match command {
        Command::Start(args) => {
            return Ok(reply(start(&client, &args).await?, args.dry_run));
        }
        Command::List => {
            let answer = client.ask(Method::GET, "flows", None).await?;
            let flows = answer["flows"].as_array().map_or(&[][..], Vec::as_slice);
            let text: String = if flows.is_empty() {
                "There is no flow. Start one with `agent-loop flow start`.\n".into()
            } else {
                flows.iter().map(report::flow).collect()
            };
            return Ok(Reply::new(&answer, text));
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
            let (implementer, reviewer) = roles.choices(&client).await?;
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
    let route = format!("flows/{}", crate::store::slug(&flow.id));
    let body = joined(json!(action), json!({"dryRun": flow.dry_run}));
    let answer = client.ask(Method::PATCH, &route, Some(body)).await?;
    Ok(reply(answer, flow.dry_run))
}

fn reply(answer: Value, dry_run: bool) -> Reply {
    let heading = if dry_run {
        "Dry run; it would be:\n"
    } else {
        ""
    };
    let text = format!("{heading}{}", report::flow(&answer["flow"]));
    Reply::new(&joined(answer, json!({"dry_run": dry_run})), text)
}
