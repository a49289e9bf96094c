//! `agent-loop decide`.

use std::num::NonZeroU32;
use std::rc::Rc;

use anyhow::Result;
use serde_json::json;

use super::Global;
use super::flags::joined;
use super::output;
use super::target::TargetFlags;
use crate::engine::{Choice, ItemId, Medium};
use crate::error::usage;
use crate::report::Progress;
use crate::text::{list, printable};
use crate::workflow::{Intent, Session, TargetName, WorkRef};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("choice").required(true).multiple(true)))]
#[command(group(clap::ArgGroup::new("confirm").conflicts_with_all(["pr", "issue", "uncommitted", "branch", "base", "repo"])))]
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

    /// Accept the plan of this branch's `work`, so that it can be coded
    #[arg(long, groups = ["choice", "confirm"])]
    confirm_plan: bool,

    /// Accept the result of this branch's `work`
    #[arg(long, groups = ["choice", "confirm"])]
    confirm_final: bool,

    /// Accept the plan or result although it has changed since its review
    #[arg(long, requires_all = ["confirm", "reason"])]
    accept_changed_inputs: bool,

    /// Send the plan or the code back, with what should change
    #[arg(long, value_name = "NOTE", group = "choice", conflicts_with_all = ["reason", "answer", "confirm"])]
    revise: Option<String>,

    /// Answer the planner's or coder's question
    #[arg(long, value_name = "TEXT", group = "choice", conflicts_with_all = ["reason", "confirm"])]
    answer: Option<String>,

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
    let spoken = [args.revise.as_ref().map(|_| Choice::Revise), args.answer.as_ref().map(|_| Choice::Answer)];
    let reason = args.reason.or(args.revise).or(args.answer).unwrap_or_default();
    if (args.accept_changed_inputs || spoken.iter().any(Option::is_some)) && reason.trim().is_empty() {
        return Err(usage("the text is empty", "say it in words; it is recorded"));
    }
    if !args.dismiss.is_empty() && reason.trim().is_empty() {
        return Err(usage("a dismissal needs a reason", "say with --reason why the item is not a problem"));
    }
    if let Some(item) = args.dismiss.iter().find(|item| args.uphold.contains(item)) {
        return Err(usage(format!("{item} cannot be both dismissed and upheld"), "choose one"));
    }
    let setup = args.target.github.setup(json!({}), None, &Rc::new(Progress::new(global.quiet, None)?))?;
    let half = args.confirm_plan.then_some(Medium::Plan).or(args.confirm_final.then_some(Medium::Code));
    let name = if half.is_some() { TargetName::Work(WorkRef { task: None, half }) } else { args.target.name()? };
    let mut session = Session::open(setup, &name, if args.dry_run { Intent::Read } else { Intent::Write }).await?;
    if spoken.contains(&Some(Choice::Revise)) {
        session = session.for_revision().await?;
    }
    let mut choices: Vec<Choice> = args.skip_damaged.then(|| session.skip_damage()).transpose()?.into_iter().collect();
    choices.extend(args.dismiss.into_iter().map(Choice::Dismiss).chain(args.uphold.into_iter().map(Choice::Uphold)));
    choices.extend(args.extend.map(|rounds| Choice::Extend(rounds.get())));
    choices.extend(spoken.into_iter().flatten());
    if half.is_some() {
        choices.push(session.confirmation(args.accept_changed_inputs).await?);
    }
    let decisions: Vec<String> = choices.iter().map(ToString::to_string).collect();
    let outcome = session.rule(choices, &reason, args.dry_run).await?;
    if global.json {
        output::json(&joined(json!(outcome), json!({"decisions": decisions, "dry_run": args.dry_run})));
    } else if args.dry_run {
        output::text(&printable(&format!("Dry run: would have {}.\n", list(decisions))));
    } else {
        let next = outcome.next_command.map(|command| format!("Next: {command}\n")).unwrap_or_default();
        let standing = if half.is_some() { String::new() } else { format!(" {}", outcome.message) };
        output::text(&printable(&format!("Recorded: {}.{standing}\n{next}", list(decisions))));
    }
    Ok(0)
}
