//! `agent-loop demo`.

use std::ffi::OsString;
use std::rc::Rc;

use anyhow::Result;

use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::attendant::Terminal;
use crate::cli::terminal::reply::Reply;
use crate::cli::terminal::results::exit_of;
use crate::engine::Mode;
use crate::prompt::memory::Refresh;
use crate::report::{self, Commands};
use crate::server::DEFAULT_PORT;
use crate::workflow::admin::demo;
use crate::workflow::drive::attended::{Asking, AttendedRun};
use crate::workflow::env::command::Intent;
use crate::workflow::run::Run;
use crate::workflow::run::options::RunOptions;
use crate::workflow::session::Session;
use crate::workflow::targets::{LocalRange, TargetName};

const WHAT_NEXT: &str = "
Try it next in a repository of your own:
  agent-loop doctor   Check that two agents, such as claude and codex, are logged in
  agent-loop init     Choose the agents and the tests, once
  agent-loop review   Have this branch's commits reviewed and fixed
";

#[derive(clap::Args)]
pub struct Args {
    /// Keep the repository, the reviews and the prompts, and say where
    #[arg(long)]
    keep: bool,

    /// Then serve the page, with the demo's run on it
    #[arg(long)]
    serve: bool,

    /// The page's port on 127.0.0.1; 0 takes a free one
    #[arg(long, default_value_t = DEFAULT_PORT, requires = "serve")]
    port: u16,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let root = tempfile::Builder::new()
        .prefix("agent-loop-demo-")
        .disable_cleanup(args.keep)
        .tempdir()?;
    let progress = invocation.progress()?;
    let display = progress.clone();
    let env = demo::set_up(
        &root.path().canonicalize()?,
        Rc::new(move |event| display.show(event)),
    )
    .await?;
    env.note("this is a throwaway repository with a bug on its branch. The agents are scripted; the rest is real");
    if args.keep {
        env.note(format!("all of it stays in {}", root.path().display()));
    }
    let commands = Commands::all(&env.command_line);
    let target = TargetName::Local(LocalRange::typed(Some("main"), false));
    let options = RunOptions {
        mode: Mode::Loop,
        default_rounds: target.default_rounds(),
        is_step: false,
        merges: false,
        is_fresh: false,
        picks: false,
        refresh: Refresh::Nothing,
        commands,
    };
    let dirs = env.dirs.clone();
    let session = Session::open(env, &target, Intent::Write).await?;
    let mut attended = AttendedRun {
        run: Run::new(session, options).await?,
        attendant: Terminal::new(progress),
        asking: Asking::default(),
        dry_run: false,
    };
    let finished = attended.drive().await?;
    drop(attended);
    if args.serve {
        return super::serve::serve(dirs, args.port, Vec::new(), invocation).await;
    }
    let exit = exit_of(&finished);
    let mut outcome = finished.outcome;
    // The demo has a state folder of its own, in which no other command looks.
    outcome.steer_args = None;
    if !args.keep {
        outcome.log_dir = None;
    }
    let text = report::summary(&outcome) + WHAT_NEXT;
    outcome.next_command = Some("agent-loop review".into());
    Ok(Reply::new(&outcome, text).with_exit(exit))
}

/// Runs this process as one of the demo's seats.
pub fn seat(args: &[OsString]) -> Result<Reply> {
    let name = args.first().and_then(|name| name.to_str());
    Ok(Reply::json(&demo::reply(name.unwrap_or_default())?))
}
