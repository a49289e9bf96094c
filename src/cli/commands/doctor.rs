//! `agent-loop doctor`.

use anyhow::Result;

use crate::cli::flags::agents::AgentFlags;
use crate::cli::flags::ci::ManagedFlags;
use crate::cli::flags::target::GithubFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;
use crate::config::SettingsPatch;
use crate::report::{BAD, BOLD, DIM, GOOD, WARN, paint};
use crate::text::printable;
use crate::workflow::admin::doctor::{Calls, Health, examine};
use crate::workflow::unattended::exit::Exit;

#[derive(clap::Args)]
#[command(mut_arg("managed_ci", |flag| flag.help("Also check the base's workflow for managed CI")))]
pub struct Args {
    /// Also make one tiny real call to each agent in each of its roles, which your accounts are charged for
    #[arg(long)]
    live: bool,

    #[command(flatten)]
    github: GithubFlags,

    #[command(flatten)]
    agents: AgentFlags,

    #[command(flatten)]
    managed: ManagedFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let mut settings = SettingsPatch::default();
    args.agents.apply(&mut settings);
    args.managed.apply(&mut settings);
    let emit = invocation.event_sink(&invocation.progress()?);
    let env = args
        .github
        .env(settings.layer(), args.agents.clone.as_deref(), emit);
    let calls = if args.live { Calls::Live } else { Calls::None };
    let report = examine(env, args.github.repo.as_ref(), calls).await;
    let mut lines = Vec::new();
    for check in &report.checks {
        let mark = match check.status {
            Health::Ok => paint(GOOD, "✓"),
            Health::Warning => paint(WARN, "!"),
            Health::Problem => paint(BAD, "✗"),
        };
        lines.push(format!(
            "{mark} {} {}",
            paint(BOLD, format!("{:<12}", label(&check.name))),
            printable(&check.detail)
        ));
        if let Some(fix) = &check.fix {
            lines.push(format!("{:15}{}", "", printable(&format!("fix: {fix}"))));
        }
    }
    lines.push(format!("\n{}", paint(BOLD, "Settings")));
    lines.extend(report.settings.iter().map(|setting| {
        format!(
            "  {}  {}",
            printable(&format!("{} = {}", setting.key, setting.value)),
            paint(DIM, format!("from {}", setting.source))
        )
    }));
    lines.push(format!(
        "  {}\n",
        paint(DIM, "Everything else is at its default.")
    ));
    Ok(Reply::new(&report, lines.join("\n")).with_exit(Exit::done_if(report.ok)))
}

/// Scripts know two checks by names that say little to a person.
fn label(name: &str) -> &str {
    match name {
        "seats" => "roles",
        "gate" => "tests",
        other => other,
    }
}
