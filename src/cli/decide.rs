//! `agent-loop decide`.

use std::num::NonZeroU32;
use std::rc::Rc;

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::flags::joined;
use super::output;
use super::target::TargetFlags;
use crate::engine::{Choice, ItemId};
use crate::error::usage;
use crate::report::Progress;
use crate::text::{list, printable};
use crate::workflow::{Intent, Session};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("choice").required(true).multiple(true)))]
pub struct Args {
    /// Close an item. That covers the same problem until its code changes; repeatable
    #[arg(long, value_name = "ITEM", group = "choice", requires = "reason", value_parser = item, value_delimiter = ',')]
    dismiss: Vec<ItemId>,

    /// Have the coder fix an item, with no further dispute; repeatable
    #[arg(long, value_name = "ITEM", group = "choice", value_parser = item, value_delimiter = ',')]
    uphold: Vec<ItemId>,

    /// Raise the round limit by this much
    #[arg(long, value_name = "N", group = "choice")]
    extend: Option<NonZeroU32>,

    /// Go on without the ledger's damaged records; the head is reviewed afresh
    #[arg(long, group = "choice")]
    skip_damaged: bool,

    /// Why; it is recorded, and shown to the seats
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,

    /// Check the decision, and record nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    target: TargetFlags,
}

/// A bare number will do.
fn item(text: &str) -> Result<ItemId, std::convert::Infallible> {
    Ok(text.parse().map_or_else(|_| ItemId::new(text), ItemId::numbered))
}

pub async fn run(args: Args, global: Global) -> Result<u8> {
    let reason = args.reason.unwrap_or_default();
    if !args.dismiss.is_empty() && reason.trim().is_empty() {
        return Err(usage("a dismissal needs a reason", "say with --reason why the item is not a problem"));
    }
    if let Some(item) = args.dismiss.iter().find(|item| args.uphold.contains(item)) {
        return Err(usage(format!("{item} cannot be both dismissed and upheld"), "choose one"));
    }
    let setup = args.target.github.setup(json!({}), None, &Rc::new(Progress::new(global.quiet, None)?))?;
    let mut session =
        Session::open(setup, &args.target.name()?, if args.dry_run { Intent::Read } else { Intent::Write }).await?;
    let mut choices: Vec<Choice> = args.skip_damaged.then(|| session.skip_damage()).transpose()?.into_iter().collect();
    choices.extend(args.dismiss.into_iter().map(Choice::Dismiss).chain(args.uphold.into_iter().map(Choice::Uphold)));
    choices.extend(args.extend.map(|rounds| Choice::Extend(rounds.get())));
    let decisions: Vec<String> = choices.iter().map(ToString::to_string).collect();
    let outcome = session.rule(choices, &reason, args.dry_run).await?;
    if global.json {
        output::json(&joined(json!(outcome), json!({"decisions": decisions, "dry_run": args.dry_run})));
    } else if args.dry_run {
        output::text(&printable(&format!("Dry run: would have {}.\n", list(decisions))));
    } else {
        let next = outcome.next_command.map(|command| format!("Next: {command}\n")).unwrap_or_default();
        output::text(&printable(&format!("Recorded: {}. {}\n{next}", list(decisions), outcome.message)));
    }
    Ok(0)
}
