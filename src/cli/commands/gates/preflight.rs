//! `agent-loop containment-preflight`.

use anyhow::Result;

use super::working_tree;
use crate::cli::flags::containment::ContainmentFlags;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;
use crate::engine::containment::{Limits, bytes};
use crate::report::{BAD, BOLD, DIM, GOOD, WARN, paint};
use crate::text::printable;
use crate::workflow::admin::containment::{Preflight, preflight};
use crate::workflow::unattended::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    containment: ContainmentFlags,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let tree = working_tree::open(Some(&args.containment), invocation).await?;
    let found = preflight(&tree.settings).await?;
    Ok(Reply::new(&found, describe(&found)).with_exit(Exit::done_if(found.ok)))
}

fn describe(found: &Preflight) -> String {
    let row = |name: &str, text: &str| format!("{} {text}", paint(BOLD, format!("{name:<8}")));
    let backend = match found.systemd_version.zip(found.slice) {
        Some((version, slice)) => format!(
            "{}: systemd {version}, under {slice}",
            paint(GOOD, "systemd-scope")
        ),
        None if found.ok => format!(
            "{}: children are ended, but not limited",
            paint(WARN, "process-group")
        ),
        None => format!("{}: runs will refuse to start", paint(BAD, "none")),
    };
    let mut lines = vec![
        row("Mode", &format!("{:?}", found.mode).to_lowercase()),
        row("Backend", &backend),
    ];
    if let Some(obstacle) = &found.obstacle {
        lines.extend([
            row("Why", &printable(&obstacle.problem)),
            row("Fix", &obstacle.fix),
        ]);
    }

    let cells = |cells: [String; 4]| cells.map(|cell| format!("{cell:>13}")).concat();
    let limits_row = |name: String, limits: &Limits| {
        let [max, high, swap] = [
            limits.memory_max,
            limits.memory_high,
            limits.memory_swap_max,
        ]
        .map(|limit| limit.map(bytes));
        let shown = [
            max,
            high,
            swap,
            limits.tasks_max.map(|tasks| tasks.to_string()),
        ];
        format!(
            "  {name:<10}{}",
            cells(shown.map(|limit| limit.unwrap_or_else(|| "none".into())))
        )
    };
    let headings = cells(["memory max", "memory high", "swap max", "tasks max"].map(Into::into));
    let caveat = if found.slice.is_some() {
        ""
    } else {
        "   (not enforced)"
    };
    lines.push(format!(
        "\n{}{}",
        paint(BOLD, "Limits      "),
        paint(DIM, headings + caveat)
    ));
    lines.push(limits_row("aggregate".into(), &found.limits.aggregate));
    lines.extend(
        found
            .limits
            .profiles
            .iter()
            .map(|(profile, own)| limits_row(profile.to_string(), own)),
    );

    lines.push(format!("\n{}", paint(BOLD, "Counters")));
    lines.extend(
        found
            .counters
            .iter()
            .map(|(name, state)| format!("  {name:<20} {state}")),
    );
    lines.join("\n") + "\n"
}
