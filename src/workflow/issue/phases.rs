//! Divides a plan into child issues: the checkpoint, then the children, then the summary.

use anyhow::{Context, Result};
use serde::Serialize;

use super::phase_issue::{issue_of_phase, require_fileable};
use crate::engine::phases::Phase;
use crate::engine::plan::Plan;
use crate::engine::{Cause, FailedTurn, Role, phases};
use crate::error::{Failure, FailureKind, failure, unavailable};
use crate::github::Listed;
use crate::ledger::notice;
use crate::ledger::notice::{
    Checkpoint, Child, Decomposition, DecompositionMode, PhaseHandoff, Topology,
};
use crate::prompt::ReplyKind;
use crate::seat::reply::Division;
use crate::seat::{Request, host};
use crate::text::{count, digest, list};
use crate::workflow::pull::filing::Registry;
use crate::workflow::run::Run;
use crate::workflow::session::Session;
use crate::workflow::targets::Conversation;
use crate::{ledger, prompt};

const EARLIER_PLAN_HINT: &str =
    "they are an earlier plan's: close them to have this one divided, or go on with that plan";

#[derive(Debug, Clone, Serialize)]
pub struct PhaseIssue {
    /// The phase's number, counted from 1.
    pub index: usize,
    #[serde(flatten)]
    pub phase: Phase,
    pub issue_number: Option<u32>,
    pub issue_url: Option<String>,
}

pub enum Divided {
    /// `reused` is set if the issue already listed all phases. In a dry run, a phase that is not filed yet has no
    /// issue number.
    Phases {
        phases: Vec<PhaseIssue>,
        reused: bool,
    },
    /// A dry run stopped where it would have asked the coder for the phases.
    Unasked,
    /// The host has been asked for the phases, and has yet to answer.
    Pending(Box<host::HostRequest>),
}

/// What the issue's comments already say about the division of one plan.
enum Progress {
    Nothing,
    /// The phases are chosen, and some of them may be filed.
    Checkpoint(Checkpoint),
    Filed(Vec<PhaseIssue>),
}

/// Files an issue for each phase of the plan. A dry run only reports what would be filed.
pub async fn divide(
    run: &mut Run,
    plan: &Plan,
    mode: DecompositionMode,
    dry_run: bool,
) -> Result<Divided> {
    if run.hold_lease().await? {
        run.session_mut().observe().await?;
    }
    if dry_run {
        preview_division(run, plan, mode).await
    } else {
        file_division(run, plan, mode).await
    }
}

async fn preview_division(run: &mut Run, plan: &Plan, mode: DecompositionMode) -> Result<Divided> {
    let checkpoint = match progress(run.session(), plan)? {
        Progress::Filed(phases) => {
            return Ok(Divided::Phases {
                phases,
                reused: true,
            });
        }
        Progress::Checkpoint(checkpoint) => checkpoint,
        Progress::Nothing => {
            require_no_open_phases(run.session(), EARLIER_PLAN_HINT).await?;
            let Some(phases) = typed_phases(plan) else {
                // Makes the checks that would come before asking the coder.
                run.task_context().await?;
                return Ok(Divided::Unasked);
            };
            let checkpoint = new_checkpoint(run.session(), plan, mode, Topology::Typed, phases)?;
            checked_comment(run.session(), &checkpoint)?;
            checkpoint
        }
    };
    let filed = Registry::of(run.session().conversation()?).read().await?;
    let issues =
        (0..checkpoint.phases.len()).map(|place| filed.find(&checkpoint.identity(place)).cloned());
    Ok(newly_divided(&checkpoint, issues))
}

async fn file_division(run: &mut Run, plan: &Plan, mode: DecompositionMode) -> Result<Divided> {
    run.session_mut().catch_up().await?;
    let checkpoint = match progress(run.session(), plan)? {
        Progress::Filed(phases) => {
            return Ok(Divided::Phases {
                phases,
                reused: true,
            });
        }
        Progress::Checkpoint(checkpoint) => checkpoint,
        Progress::Nothing => {
            require_no_open_phases(run.session(), EARLIER_PLAN_HINT).await?;
            let turn_key = digest(&["decompose", plan.hash()]);
            let (topology, phases) = match typed_phases(plan) {
                Some(phases) => (Topology::Typed, phases),
                None => match ask_for_phases(run, plan, &turn_key).await? {
                    Some(phases) => (Topology::Model, phases),
                    None => return waiting_for_host(run),
                },
            };
            let checkpoint = new_checkpoint(run.session(), plan, mode, topology, phases)?;
            post_checkpoint(run.session_mut(), &checkpoint, &turn_key).await?;
            checkpoint
        }
    };
    let issues = file_phases(run.session_mut(), &checkpoint, mode).await?;
    Ok(newly_divided(&checkpoint, issues.into_iter().map(Some)))
}

/// The mode is not compared: both modes share their child issues, so changing the mode files no phase twice.
fn progress(session: &Session, plan: &Plan) -> Result<Progress> {
    let Conversation { thread, trust, .. } = session.conversation()?;
    let checkpoint = notice::find::<Checkpoint>(&thread.comments, trust)
        .into_iter()
        .find(|checkpoint| {
            checkpoint.parent_issue == thread.number && checkpoint.plan_hash == plan.hash()
        });
    let summary = notice::find::<Decomposition>(&thread.comments, trust)
        .into_iter()
        .find(|summary| summary.parent_issue == thread.number && summary.plan_hash == plan.hash());
    Ok(match (summary, checkpoint) {
        (Some(summary), checkpoint) => Progress::Filed(recorded(summary, checkpoint)),
        (None, Some(checkpoint)) => Progress::Checkpoint(checkpoint),
        (None, None) => Progress::Nothing,
    })
}

/// The phases that the plan itself lists, if it lists any.
fn typed_phases(plan: &Plan) -> Option<Vec<Phase>> {
    let stages = ledger::plan::child_stages(&plan.text);
    if stages.is_empty() {
        return None;
    }
    Some(Phase::in_sequence(&stages))
}

fn waiting_for_host(run: &mut Run) -> Result<Divided> {
    run.save_summary()?;
    let request = host::waiting(&run.session().common().journal)
        .pop()
        .context("the host's request is lost")?;
    Ok(Divided::Pending(Box::new(request)))
}

fn new_checkpoint(
    session: &Session,
    plan: &Plan,
    mode: DecompositionMode,
    topology: Topology,
    phases: Vec<Phase>,
) -> Result<Checkpoint> {
    let shared_parent_context = match topology {
        Topology::Typed => Some(ledger::plan::readable(&plan.text)),
        Topology::Model => None,
    };
    Ok(Checkpoint {
        parent_issue: session.conversation()?.thread.number,
        plan_hash: plan.hash().into(),
        mode,
        topology_source: topology,
        phases,
        shared_parent_context,
    })
}

/// The comment that records the checkpoint. Fails if the comment or any phase's issue could not be posted.
fn checked_comment(session: &Session, checkpoint: &Checkpoint) -> Result<String> {
    let text = format!(
        "Dividing the plan into {}.",
        count(checkpoint.phases.len(), "phase")
    );
    let body = notice::comment(
        &text,
        &[notice::write(checkpoint, &session.conversation()?.trust)],
    );
    require_fileable(checkpoint, &body, session.settings().flat_child_limit)?;
    Ok(body)
}

async fn post_checkpoint(
    session: &mut Session,
    checkpoint: &Checkpoint,
    turn_key: &str,
) -> Result<()> {
    let queued = checked_comment(session, checkpoint)
        .and_then(|body| session.outbox_mut().queue_comment(body));
    // The coder's reply is forgotten even if its phases were refused, so that a rerun asks afresh.
    let journal = &session.common().journal;
    host::close(journal, turn_key)?;
    journal.forget_turn(turn_key)?;
    queued?;
    session.send_waiting().await
}

/// `issues` has an entry for each phase of the checkpoint.
fn newly_divided(checkpoint: &Checkpoint, issues: impl Iterator<Item = Option<Listed>>) -> Divided {
    let mut phases = Vec::new();
    for (phase, issue) in checkpoint.phases.iter().zip(issues) {
        phases.push(PhaseIssue {
            index: phases.len() + 1,
            phase: phase.clone(),
            issue_number: issue.as_ref().map(|issue| issue.number),
            issue_url: issue.map(|issue| issue.url),
        });
    }
    Divided::Phases {
        phases,
        reused: false,
    }
}

/// `None` while the host has yet to answer.
async fn ask_for_phases(run: &mut Run, plan: &Plan, key: &str) -> Result<Option<Vec<Phase>>> {
    let seat = run.coder().cloned().context("there is no coder")?;
    let task_context = run.task_context().await?;
    let slot = task_context.readers_checkout(&seat).await?;
    let shown = Plan {
        text: ledger::plan::readable(&plan.text),
        ..plan.clone()
    };
    let context = prompt::Context {
        plan: Some(shown),
        ..prompt::Context::clone(&task_context.context)
    };
    let request = Request {
        prompt: prompt::decompose(
            &context,
            slot.checkout.path(),
            task_context.settings().flat_child_limit,
        )?,
        attachments: prompt::attachments(&context)?,
        ..Request::new(
            key.into(),
            &seat.name,
            ReplyKind::PlanDecomposition,
            Role::Planner,
            0,
            plan.subject.clone(),
        )
    };
    let turn = task_context
        .resources
        .turn_runner
        .ask::<Division>(&seat, &request, slot.checkout.path())
        .await?;
    match turn.outcome {
        Ok(Division(phases)) => Ok(Some(phases)),
        Err(fault) if fault.cause == Cause::Pending => Ok(None),
        Err(fault) => Err(division_failure(FailedTurn {
            call: turn.call,
            fault,
        })),
    }
}

fn division_failure(FailedTurn { call, fault }: FailedTurn) -> anyhow::Error {
    let message = format!(
        "{} could not divide the plan ({}): {}",
        call.seat, fault.cause, fault.message
    );
    if fault.cause == Cause::Budget {
        return Failure::of(
            FailureKind::Budget,
            message,
            "raise that limit, and run again",
        )
        .into();
    }
    match fault.resume_at {
        Some(time) => Failure::of(
            FailureKind::RateLimited(time),
            message,
            format!("run again after {time:.0}"),
        )
        .into(),
        None => unavailable(message, "run the same command again; no issue was filed"),
    }
}

/// A summary with no checkpoint names no dependencies, so each phase waits for the one before.
fn recorded(summary: Decomposition, checkpoint: Option<Checkpoint>) -> Vec<PhaseIssue> {
    let stages: Vec<_> = summary
        .phase_titles
        .iter()
        .map(|title| phases::PlanStage {
            title: title.clone(),
            summary: String::new(),
        })
        .collect();
    let in_sequence = Phase::in_sequence(&stages)
        .into_iter()
        .zip(summary.automation)
        .map(|(phase, automation)| Phase {
            automation,
            ..phase
        });
    let phases = checkpoint.map_or_else(|| in_sequence.collect(), |checkpoint| checkpoint.phases);
    let issue = |(place, (phase, child)): (usize, (Phase, Child))| PhaseIssue {
        index: place + 1,
        phase,
        issue_number: child.number,
        issue_url: child.url,
    };
    phases
        .into_iter()
        .zip(summary.children)
        .enumerate()
        .map(issue)
        .collect()
}

async fn file_phases(
    session: &mut Session,
    checkpoint: &Checkpoint,
    mode: DecompositionMode,
) -> Result<Vec<Listed>> {
    let conversation = session.conversation()?;
    let registry = Registry::of(conversation);
    let phases = &checkpoint.phases;
    let markers: Vec<String> = (0..phases.len())
        .map(|place| checkpoint.identity(place))
        .collect();
    let mut filed = registry.read().await?;
    let mut children = Vec::<Listed>::new();

    for place in 0..phases.len() {
        let earlier: Vec<u32> = children.iter().map(|child| child.number).collect();
        let issue = issue_of_phase(checkpoint, place, &earlier);
        children.push(registry.file(&issue, &mut filed).await?);
    }
    let children = registry
        .close_duplicates(markers.iter().map(String::as_str).zip(children))
        .await?;
    let unlinked = registry
        .link_as_sub_issues(checkpoint.parent_issue, &children)
        .await?;
    let summary = Decomposition {
        parent_issue: checkpoint.parent_issue,
        plan_hash: checkpoint.plan_hash.clone(),
        mode,
        phase_count: phases.len(),
        phase_titles: phases.iter().map(|phase| phase.title.clone()).collect(),
        automation: phases.iter().map(|phase| phase.automation).collect(),
        children: children
            .iter()
            .map(|child| Child {
                title: child.title.clone(),
                url: Some(child.url.clone()),
                number: Some(child.number),
            })
            .collect(),
        topology_source: checkpoint.topology_source,
    };
    let lines: String = (1..)
        .zip(&children)
        .map(|(index, child)| format!("\n{index}. #{}", child.number))
        .collect();
    let body = notice::comment(
        &format!("### Phases\n{lines}"),
        &[notice::write(&summary, &conversation.trust)],
    );
    if let Some(note) = unlinked {
        session.note(note);
    }
    session.post(body).await?;
    Ok(children)
}

/// The first unfinished phase whose dependencies are finished; `None` once all are.
pub async fn next_phase(session: &Session, all: &[PhaseIssue]) -> Result<Option<PhaseIssue>> {
    let mut finished = Vec::new();
    for number in all.iter().map(|phase| phase.issue_number) {
        finished.push(match number {
            Some(number) => session.conversation()?.is_finished(number).await?,
            None => false,
        });
    }
    let phases: Vec<Phase> = all.iter().map(|issue| issue.phase.clone()).collect();
    Ok(phases::next(&phases, &finished).map(|place| all[place].clone()))
}

/// Refuses what would do the work of unfinished phases a second time.
pub async fn require_no_open_phases(session: &Session, hint: &str) -> Result<()> {
    let conversation = session.conversation()?;
    let Conversation { thread, trust, .. } = conversation;
    let mut summaries = notice::find::<Decomposition>(&thread.comments, trust);
    summaries.retain(|summary| summary.parent_issue == thread.number);
    let mut children: Vec<u32> = summaries
        .iter()
        .flat_map(|summary| &summary.children)
        .filter_map(|child| child.number)
        .collect();
    // A run that was killed while filing left no summary.
    for checkpoint in notice::find::<Checkpoint>(&thread.comments, trust) {
        if summaries
            .iter()
            .all(|summary| summary.plan_hash != checkpoint.plan_hash)
        {
            let filed = Registry::of(conversation).read().await?;
            let found = (0..checkpoint.phases.len())
                .filter_map(|place| filed.find(&checkpoint.identity(place)));
            children.extend(found.map(|issue| issue.number));
        }
    }
    let mut open = Vec::new();
    for number in children {
        if !conversation.is_finished(number).await? {
            open.push(format!("#{number}"));
        }
    }
    if open.is_empty() {
        return Ok(());
    }
    Err(failure(
        format!("{} has open phases: {}", session.common().name, list(open)),
        hint,
    ))
}

/// Says once on the parent that a phase has begun.
pub async fn begin_phase(
    session: &mut Session,
    plan: &Plan,
    phase: &PhaseIssue,
    child: u32,
) -> Result<()> {
    let Conversation { thread, trust, .. } = session.conversation()?;
    if notice::find::<PhaseHandoff>(&thread.comments, trust)
        .iter()
        .any(|handoff| handoff.child_issue_number == child)
    {
        return Ok(());
    }
    let handoff = PhaseHandoff {
        parent_issue: thread.number,
        plan_hash: plan.hash().into(),
        mode: DecompositionMode::ImplementByPhase,
        phase_index: phase.index,
        child_issue_number: child,
        phase_title: phase.phase.title.clone(),
        automation: phase.phase.automation,
        child_issue_url: phase.issue_url.clone(),
    };
    session
        .post(notice::comment(
            &format!("Phase {} has begun in #{child}.", phase.index),
            &[notice::write(&handoff, trust)],
        ))
        .await
}
