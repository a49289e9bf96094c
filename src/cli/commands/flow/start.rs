//! `agent-loop flow start`.

use std::path::PathBuf;

use anyhow::Result;
use reqwest::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::roles::RoleFlags;
use crate::engine::flow::{BaseMode, Pace, RoleChoice, Roles};
use crate::error::failure;
use crate::git::Repository;
use crate::seat::pane::Engine;
use crate::text::list;
use crate::workflow::flow::{Check, Checked, Spawn, Start, engine_of};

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
    pub dry_run: bool,
}

pub async fn start(client: &Client, args: &StartArgs) -> Result<Value> {
    let plain = |engine: &str| RoleChoice {
        engine: engine.into(),
        ..RoleChoice::default()
    };
    let other_vendor = |role: &RoleChoice| {
        plain(if role.engine == "claude" {
            "codex"
        } else {
            "claude"
        })
    };
    let (implementer, reviewer) = args.roles.choices(client).await?;
    let mut base_ref = args.base.clone();
    let (implementer, implementer_path) = match (&args.spawn, &args.transcript) {
        (Some(task), _) => {
            let role = implementer
                .or(reviewer.as_ref().map(other_vendor))
                .unwrap_or_else(|| plain("claude"));
            // The flow is checked, and its base is fixed, before the implementer is set to work.
            let check = Check {
                cwd: checkout().await?,
                roles: Roles {
                    implementer: role.clone(),
                    reviewer: reviewer.clone().unwrap_or_else(|| other_vendor(&role)),
                },
                base_mode: args.base_mode,
                base_ref: args.base.clone(),
                reviewer_mode: args.roles.reviewer_mode,
            };
            let answer = client
                .ask(Method::POST, "flows/check", Some(json!(check)))
                .await?;
            base_ref = Some(
                serde_json::from_value::<Checked>(answer)?
                    .base_ref
                    .to_string(),
            );
            (role.clone(), spawn(client, role, task, args).await?)
        }
        (None, given) => {
            let path = match given {
                Some(path) => std::path::absolute(path)?,
                None => only_conversation(client).await?,
            };
            (
                implementer.unwrap_or_else(|| plain(engine_of(&path).unwrap_or("claude"))),
                path,
            )
        }
    };
    let reviewer = reviewer.unwrap_or_else(|| other_vendor(&implementer));
    let order = Start {
        implementer_path,
        preset: None,
        roles: Some(Roles {
            implementer,
            reviewer,
        }),
        base_mode: args.base_mode,
        base_ref,
        mode: args.mode,
        reviewer_mode: args.roles.reviewer_mode,
        round_limit: args.max_rounds,
        dry_run: args.dry_run,
    };
    client
        .ask(Method::POST, "flows", Some(json!(order)))
        .await
        .map_err(|error| match &args.spawn {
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

async fn spawn(client: &Client, role: RoleChoice, task: &str, args: &StartArgs) -> Result<PathBuf> {
    let src = args.src.as_ref().map(std::path::absolute).transpose()?;
    let order = Spawn {
        role,
        cwd: checkout().await?,
        prompt: Some(task.into()),
        src,
        ..Spawn::default()
    };
    let answer = client
        .ask(Method::POST, "spawn", Some(json!(order)))
        .await?;
    let watch = format!(
        "tmux attach -t {}",
        answer["target"].as_str().unwrap_or_default()
    );
    anstream::eprintln!("note: the implementer is in tmux: {watch}");
    let why = answer["waiting"]
        .as_str()
        .unwrap_or("It has written no transcript yet.");
    answer["path"].as_str().map(Into::into).ok_or_else(|| {
        failure(
            why,
            format!("see to it with `{watch}`, then run `agent-loop flow start`"),
        )
    })
}

async fn checkout() -> Result<PathBuf> {
    let repository = Repository::discover(&std::env::current_dir()?).await?;
    repository
        .map(|repository| repository.root().to_owned())
        .ok_or_else(|| {
            failure(
                "this is not a git repository",
                "run it in the implementer's checkout",
            )
        })
}

async fn only_conversation(client: &Client) -> Result<PathBuf> {
    let root = checkout().await?;
    let answer = client.ask(Method::GET, "conversations", None).await?;
    let is_here = |conversation: &&Value| {
        conversation["pane"].is_object()
            && conversation["cwd"]
                .as_str()
                .is_some_and(|cwd| std::path::Path::new(cwd).starts_with(&root))
    };
    let paths: Vec<&str> = answer["conversations"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(is_here)
        .filter_map(|conversation| conversation["path"].as_str())
        .collect();
    match paths[..] {
        [path] => Ok(path.into()),
        [] => Err(failure(
            format!(
                "no {} runs in a tmux pane in this checkout",
                Engine::choices()
            ),
            "name a transcript, or start an implementer with --spawn TASK",
        )),
        _ => Err(failure(
            "several agents run in this checkout",
            format!("name one of these transcripts: {}", list(paths)),
        )),
    }
}
