//! `agent-loop clean`.

use anyhow::Result;

use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::reply::Reply;
use crate::config::Seconds;
use crate::store::Dirs;
use crate::text::{count, printable};
use crate::workflow::admin::clean::clean;

#[derive(clap::Args)]
pub struct Args {
    /// Remove only what has not been used for this long
    #[arg(long, value_name = "DURATION", default_value = "7d")]
    older_than: Seconds,

    /// List what would be removed
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let cleaning = clean(&Dirs::from_environment()?, args.older_than.0, args.dry_run).await?;
    let verb = if args.dry_run {
        "Would remove"
    } else {
        "Removed"
    };
    let mut lines = Vec::new();
    if !invocation.quiet {
        for path in &cleaning.removed {
            lines.push(format!("{verb} {}", path.display()));
        }
    }
    for kept in &cleaning.kept {
        lines.push(format!("Kept {}: {}", kept.path.display(), kept.reason));
    }
    lines.push(match cleaning.removed.len() {
        0 => "Nothing is old enough to remove; --older-than 0 takes all that can go.\n".into(),
        folders => format!(
            "{verb} {}, {:.1} MB.\n",
            count(folders, "folder"),
            cleaning.bytes as f64 / 1e6
        ),
    });
    Ok(Reply::new(&cleaning, printable(&lines.join("\n"))))
}
