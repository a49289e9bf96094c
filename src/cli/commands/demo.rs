//! `agent-loop demo`.

use std::ffi::OsString;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::Result;

use crate::cli::Global;
use crate::cli::invocation::foreground::ForegroundRun;
use crate::cli::terminal::output;
use crate::cli::terminal::output::Format;
use crate::engine::Mode;
use crate::prompt::memory::Refresh;
use crate::report;
use crate::report::{Commands, Progress};
use crate::server::DEFAULT_PORT;
use crate::workflow::admin::demo;
use crate::workflow::env::command::Intent;
use crate::workflow::run::Run;
use crate::workflow::run::options::RunOptions;
use crate::workflow::session::Session;
use crate::workflow::targets::{LocalRange, TargetName};

#[derive(clap::Args)]
pub struct Args {
    /// Keep the repository, the ledger and the prompts, and say where
    #[arg(long)]
    keep: bool,

    /// Then serve the page, with the demo's run on it
    #[arg(long)]
    serve: bool,

    /// Its port on 127.0.0.1; 0 takes a free one
    #[arg(long, default_value_t = DEFAULT_PORT, requires = "serve")]
    port: u16,
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let root = tempfile::Builder::new()
        .prefix("agent-loop-demo-")
        .disable_cleanup(args.keep)
        .tempdir()?;
    let progress = Rc::new(Progress::new(global.quiet, None)?);
    let display = progress.clone();
    let env = demo::set_up(
        &root.path().canonicalize()?,
        Rc::new(move |event| display.show(event)),
    )
    .await?;
    env.note("a throwaway repository has a branch with a bug. The agents are scripted; git, the tests, the ledger and the rules are real");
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
        refresh: Refresh::Nothing,
        commands,
    };
    let dirs = env.dirs.clone();
    let session = Session::open(env, &target, Intent::Write).await?;
    let mut finished = ForegroundRun::new(Run::new(session, options).await?, progress)
        .drive()
        .await?;
    if args.serve {
        return super::serve::serve(dirs, args.port, Vec::new(), global).await;
    }
    finished.outcome.log_dir.take_if(|_| !args.keep);
    finished
        .outcome
        .next_command
        .get_or_insert_with(|| "agent-loop review".into());
    Format::Text.print(&finished.outcome, global, report::summary);
    Ok(finished.code)
}

/// This process as one of the demo's seats.
pub fn seat(args: &[OsString]) -> ExitCode {
    match demo::reply(
        args.first()
            .and_then(|name| name.to_str())
            .unwrap_or_default(),
    ) {
        Ok(reply) => output::json(&reply),
        Err(error) => {
            return output::failure(
                &crate::workflow::explain(&error),
                Global {
                    json: false,
                    quiet: false,
                },
            )
            .into();
        }
    }
    ExitCode::SUCCESS
}
