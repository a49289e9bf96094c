//! `agent-loop stats`.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::cli::terminal::reply::Reply;
use crate::config::Seconds;
use crate::engine::Usage;
use crate::engine::scorecard::Score;
use crate::error::usage;
use crate::git::Repository;
use crate::report::{BOLD, paint};
use crate::store::Dirs;
use crate::text::{count, list, printable};
use crate::workflow::stats::{Stats, Window, sum_up};

#[derive(clap::Args)]
pub struct Args {
    /// The last N runs, or those of the last DURATION, as in 30d [default: all]
    #[arg(long, value_name = "N|DURATION")]
    window: Option<String>,

    /// Every repository's runs, and not only this one's
    #[arg(long)]
    all_repos: bool,
}

fn window(text: &str) -> Result<Window> {
    let since = || {
        Timestamp::now()
            .checked_sub(text.parse::<Seconds>().ok()?.0)
            .ok()
            .map(Window::Since)
    };
    text.parse()
        .ok()
        .map(Window::Runs)
        .or_else(since)
        .ok_or_else(|| {
            usage(
                format!("`{text}` is no window"),
                "give a number of runs, or a time such as 30d",
            )
        })
}

pub async fn run(args: Args) -> Result<Reply> {
    let repository = if args.all_repos {
        None
    } else {
        Repository::discover(&std::env::current_dir()?).await?
    };
    let dirs = Dirs::from_environment()?;
    let window = args.window.as_deref().map(window).transpose()?;
    let stats = sum_up(&dirs, repository.as_ref(), window).await?;
    let text = if stats.runs == 0 {
        "No finished run is on record here. --all-repos counts every repository's.\n".into()
    } else {
        as_text(&stats)
    };
    Ok(Reply::new(&stats.as_json(), text))
}

fn as_text(stats: &Stats) -> String {
    let cost = |usage: &Usage| {
        usage
            .cost_usd()
            .map_or("unknown".into(), |dollars| format!("${dollars:.2}"))
    };
    let tokens =
        |usage: &Usage, number: u64| format!("{}{number}", if usage.estimated { "~" } else { "" });
    let is_partial = stats.unpriced_calls > 0 && stats.usage.cost_micros.is_some();
    let unpriced = if is_partial {
        format!(
            ", and unknown for {}",
            count(stats.unpriced_calls as usize, "call")
        )
    } else {
        String::new()
    };
    let mut lines = vec![
        format!(
            "{}: {}",
            paint(BOLD, count(stats.runs, "run")),
            list(
                stats
                    .outcomes
                    .iter()
                    .map(|(outcome, runs)| format!("{runs} {outcome}"))
            )
        ),
        format!(
            "Rounds  {:.1} for each run",
            stats.rounds as f64 / stats.runs as f64
        ),
        format!(
            "Time    {:#} of agents' work",
            SignedDuration::from_secs(stats.usage.seconds.try_into().unwrap_or(i64::MAX))
        ),
        format!(
            "Tokens  {}",
            tokens(&stats.usage, stats.usage.total_tokens())
        ),
        format!("Cost    {}{unpriced}\n", cost(&stats.usage)),
    ];
    let name = |score: &Score| match &score.model {
        Some(model) => printable(&format!("{}, {model}", score.reviewer)),
        None => printable(&score.reviewer.to_string()),
    };
    let width = stats
        .reviewers
        .iter()
        .map(|score| name(score).chars().count())
        .max()
        .unwrap_or(0)
        .max(8);
    let row = |name: String, cells: [String; 6]| {
        cells.iter().fold(format!("{name:<width$}"), |row, cell| {
            format!("{row}  {cell:>10}")
        })
    };
    lines.push(paint(
        BOLD,
        row(
            "Reviewer".into(),
            [
                "raised",
                "fixed",
                "dismissed",
                "alone",
                "tokens/fix",
                "cost",
            ]
            .map(Into::into),
        ),
    ));
    for score in &stats.reviewers {
        let [raised, fixed, dismissed, alone] =
            [score.raised, score.fixed, score.dismissed, score.alone]
                .map(|number| number.to_string());
        let per_fix = score
            .tokens_per_fix()
            .map_or("-".into(), |number| tokens(&score.usage, number));
        lines.push(row(
            name(score),
            [raised, fixed, dismissed, alone, per_fix, cost(&score.usage)],
        ));
    }
    if stats.usage.estimated {
        lines.push("\n~ estimated from the length of the text".into());
    }
    lines.join("\n") + "\n"
}
