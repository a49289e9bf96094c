//! `agent-loop stats`.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::cli::Global;
use crate::cli::terminal::output;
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

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let repository = if args.all_repos {
        None
    } else {
        Repository::discover(&std::env::current_dir()?).await?
    };
    let stats = sum_up(
        &Dirs::from_environment()?,
        repository.as_ref(),
        args.window.as_deref().map(window).transpose()?,
    )
    .await?;
    match global.json {
        true => output::json(&stats.as_json()),
        false if stats.runs == 0 => output::text(
            "No finished run is on record here. --all-repos counts every repository's.\n",
        ),
        false => output::text(&as_text(&stats)),
    }
    Ok(0)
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
    let name = |it: &Score| {
        printable(
            &it.model
                .iter()
                .fold(it.reviewer.to_string(), |name, model| {
                    format!("{name}, {model}")
                }),
        )
    };
    let width = stats
        .reviewers
        .iter()
        .map(|it| name(it).chars().count())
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
    for it in &stats.reviewers {
        let [raised, fixed, dismissed, alone] =
            [it.raised, it.fixed, it.dismissed, it.alone].map(|number| number.to_string());
        let per_fix = it
            .tokens_per_fix()
            .map_or("-".into(), |number| tokens(&it.usage, number));
        lines.push(row(
            name(it),
            [raised, fixed, dismissed, alone, per_fix, cost(&it.usage)],
        ));
    }
    lines.extend(
        stats
            .usage
            .estimated
            .then(|| "\n~ estimated from the length of the text".into()),
    );
    lines.join("\n") + "\n"
}
