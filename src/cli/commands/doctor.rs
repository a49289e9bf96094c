//! `agent-loop doctor`.

use std::rc::Rc;

use anyhow::Result;
use serde_json::json;

use crate::cli::Global;
use crate::cli::flags::agents::AgentFlags;
use crate::cli::flags::ci::ManagedFlags;
use crate::cli::flags::run::joined;
use crate::cli::flags::target::GithubFlags;
use crate::cli::terminal::output;
use crate::report::{BAD, BOLD, DIM, GOOD, Progress, WARN, paint};
use crate::text::printable;
use crate::workflow::admin::doctor::{Health, examine};

#[derive(clap::Args)]
#[command(mut_arg("managed_ci", |flag| flag.help("Also check the base's workflow for managed CI")))]
pub struct Args {
    #[command(flatten)]
    github: GithubFlags,

    #[command(flatten)]
    agents: AgentFlags,

    #[command(flatten)]
    managed: ManagedFlags,
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let progress = Rc::new(Progress::new(global.quiet, None)?);
    let report = examine(
        args.github.env(
            joined(
                json!({"agents": args.agents.settings}),
                args.managed.settings(),
            ),
            args.agents.clone.as_deref(),
            &progress,
        ),
        args.github.repo.as_ref(),
    )
    .await;
    if global.json {
        output::json(&report);
        return Ok(u8::from(!report.ok));
    }
    let mut lines = Vec::new();
    for check in &report.checks {
        let mark = match check.status {
            Health::Ok => paint(GOOD, "✓"),
            Health::Warning => paint(WARN, "!"),
            Health::Problem => paint(BAD, "✗"),
        };
        lines.push(format!(
            "{mark} {} {}",
            paint(BOLD, format!("{:<12}", check.name)),
            printable(&check.detail)
        ));
        lines.extend(
            check
                .fix
                .iter()
                .map(|fix| format!("{:15}{}", "", printable(&format!("fix: {fix}")))),
        );
    }
    lines.push(format!("\n{}", paint(BOLD, "Settings")));
    lines.extend(report.settings.iter().map(|it| {
        format!(
            "  {}  {}",
            printable(&format!("{} = {}", it.key, it.value)),
            paint(DIM, format!("from {}", it.source))
        )
    }));
    lines.push(format!(
        "  {}\n",
        paint(DIM, "Everything else is at its default.")
    ));
    output::text(&lines.join("\n"));
    Ok(u8::from(!report.ok))
}
