//! `agent-loop flow`: a client of the running server.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::flags::joined;
use super::{Global, output};
use crate::config::{Layer, SeatSpec};
use crate::engine::flow::{BaseMode, Casting, Command as Action, Pace, Preset, ReviewerMode, Roles};
use crate::error::{Failure, FailureKind, failure};
use crate::git::Repository;
use crate::report;
use crate::server;
use crate::store::Dirs;
use crate::text::list;
use crate::workflow::Setup;
use crate::workflow::flow::{Spawn, Start, check_reviewer, engine_of, preset_among};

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

#[derive(clap::Args)]
pub struct StartArgs {
    /// The implementer's transcript [default: the one conversation in this checkout that has a tmux pane]
    transcript: Option<PathBuf>,

    /// Start a new implementer here, in tmux, with this task
    #[arg(long, value_name = "TASK", conflicts_with_all = ["transcript", "dry_run"])]
    spawn: Option<String>,

    /// Your own transcript, if you are an agent, for the page to link
    #[arg(long, value_name = "PATH", requires = "spawn")]
    src: Option<PathBuf>,

    #[command(flatten)]
    roles: RoleFlags,

    /// The commit that every round compares with
    #[arg(long, value_name = "REF", conflicts_with = "base_mode")]
    base: Option<String>,

    /// How to find that commit [default: head]
    #[arg(long, value_name = "MODE")]
    base_mode: Option<BaseMode>,

    /// Who starts each review and each relay [default: auto]
    #[arg(long)]
    mode: Option<Pace>,

    /// The round limit [default: 5]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=50))]
    max_rounds: Option<u32>,

    /// Check it, and start nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(command: Command, global: Global) -> Result<u8> {
    let client = Client::new()?;
    let (flow, action) = match command {
        Command::Start(args) => return Ok(print(&start(&client, &args).await?, args.dry_run, global)),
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
        Command::Extend { flow, rounds } => (flow, Action::Extend { rounds: Some(rounds) }),
        Command::AnotherRound(flow) => (flow, Action::AnotherRound),
        Command::SetRoundLimit { flow, rounds } => (flow, Action::SetRoundLimit { rounds }),
        Command::SetMode { flow, mode } => (flow, Action::SetMode { mode }),
        Command::SetRoles { flow, roles } => {
            let (implementer, reviewer) = roles.castings(&client).await?;
            (flow, Action::SetRoles { implementer, reviewer, reviewer_mode: roles.reviewer_mode })
        }
        Command::Close(flow) => (flow, Action::Close),
    };
    let (route, body) =
        (format!("flows/{}", crate::store::slug(&flow.id)), joined(json!(action), json!({"dryRun": flow.dry_run})));
    Ok(print(&client.ask(Method::PATCH, &route, Some(body)).await?, flow.dry_run, global))
}

fn print(answer: &Value, dry_run: bool, global: Global) -> u8 {
    match global.json {
        true => output::json(&joined(answer.clone(), json!({"dry_run": dry_run}))),
        false => output::text(&format!(
            "{}{}",
            if dry_run { "Dry run; it would be:\n" } else { "" },
            report::flow(&answer["flow"])
        )),
    }
    0
}

impl RoleFlags {
    /// The implementer and the reviewer, as far as they are named.
    async fn castings(&self, client: &Client) -> Result<(Option<Casting>, Option<Casting>)> {
        let preset = match &self.preset {
            Some(name) => {
                let presets = Vec::<Preset>::deserialize(&client.ask(Method::GET, "flows", None).await?["presets"])?;
                Some(preset_among(&presets, name)?)
            }
            None => None,
        };
        let named = |seat: &Option<SeatSpec>| {
            seat.clone().map(|seat| Casting {
                engine: seat.agent,
                model: seat.choice.model,
                effort: seat.choice.effort,
            })
        };
        let (implementer, reviewer) = preset.map(|roles| (roles.implementer, roles.reviewer)).unzip();
        Ok((named(&self.coder).or(implementer), named(&self.reviewer).or(reviewer)))
    }
}

async fn start(client: &Client, args: &StartArgs) -> Result<Value> {
    let plain = |engine: &str| Casting { engine: engine.into(), ..Casting::default() };
    let other_vendor = |role: &Casting| plain(if role.engine == "claude" { "codex" } else { "claude" });
    let (implementer, reviewer) = args.roles.castings(client).await?;
    let (implementer, implementer_path) = match (&args.spawn, &args.transcript) {
        (Some(task), _) => {
            let casting = implementer.or(reviewer.as_ref().map(other_vendor)).unwrap_or_else(|| plain("claude"));
            // Before anybody is set to work.
            let setup = Setup::new(checkout().await?, Layer::default(), String::new(), Rc::new(drop))?;
            let reviewing = reviewer.clone().unwrap_or_else(|| other_vendor(&casting));
            check_reviewer(setup, &reviewing, args.roles.reviewer_mode.unwrap_or_default()).await?;
            (casting.clone(), spawn(client, casting, task, args).await?)
        }
        (None, given) => {
            let path = match given {
                Some(path) => std::path::absolute(path)?,
                None => only_conversation(client).await?,
            };
            (implementer.unwrap_or_else(|| plain(engine_of(&path).unwrap_or("claude"))), path)
        }
    };
    let reviewer = reviewer.unwrap_or_else(|| other_vendor(&implementer));
    let order = Start {
        implementer_path,
        preset: None,
        roles: Some(Roles { implementer, reviewer }),
        base_mode: args.base_mode,
        base_ref: args.base.clone(),
        mode: args.mode,
        reviewer_mode: args.roles.reviewer_mode,
        round_limit: args.max_rounds,
        dry_run: args.dry_run,
    };
    client.ask(Method::POST, "flows", Some(json!(order))).await.map_err(|error| match &args.spawn {
        Some(_) => failure(
            error.to_string(),
            format!(
                "the implementer is running; give it a flow with: agent-loop flow start {}",
                order.implementer_path.display()
            ),
        ),
        None => error,
    })
}

async fn spawn(client: &Client, casting: Casting, task: &str, args: &StartArgs) -> Result<PathBuf> {
    let src = args.src.as_ref().map(std::path::absolute).transpose()?;
    let order = Spawn { casting, cwd: checkout().await?, prompt: Some(task.into()), src, ..Spawn::default() };
    let answer = client.ask(Method::POST, "spawn", Some(json!(order))).await?;
    let watch = format!("tmux attach -t {}", answer["target"].as_str().unwrap_or_default());
    anstream::eprintln!("note: the implementer is in tmux: {watch}");
    let why = answer["waiting"].as_str().unwrap_or("It has written no transcript yet.");
    answer["path"]
        .as_str()
        .map(Into::into)
        .ok_or_else(|| failure(why, format!("see to it with `{watch}`, then run `agent-loop flow start`")))
}

async fn checkout() -> Result<PathBuf> {
    let repository = Repository::discover(&std::env::current_dir()?).await?;
    repository
        .map(|it| it.root().to_owned())
        .ok_or_else(|| failure("this is not a git repository", "run it in the implementer's checkout"))
}

async fn only_conversation(client: &Client) -> Result<PathBuf> {
    let (root, answer) = (checkout().await?, client.ask(Method::GET, "conversations", None).await?);
    let is_here = |it: &&Value| {
        it["pane"].is_object() && it["cwd"].as_str().is_some_and(|cwd| std::path::Path::new(cwd).starts_with(&root))
    };
    let paths: Vec<&str> = answer["conversations"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(is_here)
        .filter_map(|it| it["path"].as_str())
        .collect();
    match paths[..] {
        [path] => Ok(path.into()),
        [] => Err(failure(
            "no claude or codex runs in a tmux pane in this checkout",
            "name a transcript, or start an implementer with --spawn TASK",
        )),
        _ => Err(failure(
            "several agents run in this checkout",
            format!("name one of these transcripts: {}", list(paths)),
        )),
    }
}

struct Client {
    http: reqwest::Client,
    url: String,
}

impl Client {
    fn new() -> Result<Self> {
        let http = crate::transport::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { http, url: server::url(server::port_of_running(&Dirs::from_environment()?)?) })
    }

    async fn ask(&self, method: Method, route: &str, body: Option<Value>) -> Result<Value> {
        let request = self.http.request(method, format!("{}/api/{route}", self.url));
        let response =
            body.iter().fold(request, reqwest::RequestBuilder::json).send().await.map_err(|_| server::no_server())?;
        let kind = match response.status().as_u16() {
            200 => None,
            400 => Some(FailureKind::Usage),
            503 => Some(FailureKind::Unavailable),
            _ => Some(FailureKind::Error),
        };
        let answer: Value =
            response.json().await.with_context(|| format!("{} is not an agent-loop server", self.url))?;
        let text = |key: &str| answer[key].as_str().unwrap_or_default();
        kind.map_or(Ok(()), |kind| Err(Failure::of(kind, text("error"), text("hint"))))?;
        Ok(answer)
    }
}
