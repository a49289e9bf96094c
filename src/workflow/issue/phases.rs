//! Divides a plan into child issues: the checkpoint, then the children, then the summary.

use anyhow::{Context, Result};
use serde::Serialize;

use crate::engine::phases::{Automation, Defect, Phase};
use crate::engine::plan::Plan;
use crate::engine::{Cause, FailedTurn, Role, phases};
use crate::error::{Failure, FailureKind, failure, unavailable, usage};
use crate::github::Listed;
use crate::ledger::notice::{
    Checkpoint, Child, Decomposition, DecompositionMode, PhaseHandoff, Topology,
};
use crate::ledger::{BODY_LIMIT, notice};
use crate::prompt::ReplyKind;
use crate::seat::reply::Division;
use crate::seat::{Request, host};
use crate::text::{count, digest, inert_document, inert_line, list};
use crate::workflow::pull::filing::{NewIssue, Registry};
use crate::workflow::run::Run;
use crate::workflow::session::Session;
use crate::workflow::targets::Conversation;
use crate::{ledger, prompt};

#[derive(Debug, Clone, Serialize)]
pub struct PhaseIssue {
    /// From 1.
    pub index: usize,
    #[serde(flatten)]
    pub phase: Phase,
    pub issue_number: Option<u32>,
    pub issue_url: Option<String>,
}

pub enum Divided {
    /// `reused` if all were on record. In a dry run, those not yet filed have no number.
    Phases {
        phases: Vec<PhaseIssue>,
        reused: bool,
    },
    /// A dry run, which would have to ask.
    Unasked,
    /// The host has been asked.
    Pending(Box<host::HostRequest>),
}

pub async fn divide(
    run: &mut Run,
    plan: &Plan,
    mode: DecompositionMode,
    dry_run: bool,
) -> Result<Divided> {
    if run.hold_lease().await? {
        run.session_mut().observe().await?;
    }
    if !dry_run {
        run.session_mut().catch_up().await?;
    }
    let Conversation { thread, trust, .. } = run.session().conversation()?;
    let parent = thread.number;
    let hash = plan.hash();
    // The two modes share their children, so that going from one to the other files none twice.
    let checkpoint = notice::find::<Checkpoint>(&thread.comments, trust)
        .into_iter()
        .find(|it| (it.parent_issue, it.plan_hash.as_str()) == (parent, hash));
    let summary = notice::find::<Decomposition>(&thread.comments, trust)
        .into_iter()
        .find(|it| (it.parent_issue, it.plan_hash.as_str()) == (parent, hash));
    if let Some(summary) = summary {
        return Ok(Divided::Phases {
            phases: recorded(summary, checkpoint),
            reused: true,
        });
    }
    let checkpoint = match checkpoint {
        Some(checkpoint) => checkpoint,
        None => match draw_up(run, plan, mode, dry_run).await? {
            Ok(checkpoint) => checkpoint,
            Err(other) => return Ok(other),
        },
    };
    let filed = file_phases(run.session_mut(), &checkpoint, mode, dry_run).await?;
    let phases =
        checkpoint
            .phases
            .into_iter()
            .zip(filed)
            .enumerate()
            .map(|(place, (phase, issue))| PhaseIssue {
                index: place + 1,
                phase,
                issue_number: issue.as_ref().map(|issue| issue.number),
                issue_url: issue.map(|issue| issue.url),
            });
    Ok(Divided::Phases {
        phases: phases.collect(),
        reused: false,
    })
}

/// Finds the phases, checks all that will be made of them, and posts the checkpoint.
async fn draw_up(
    run: &mut Run,
    plan: &Plan,
    mode: DecompositionMode,
    dry_run: bool,
) -> Result<Result<Checkpoint, Divided>> {
    require_no_open_phases(
        run.session(),
        "they are an earlier plan's: close them to have this one divided, or go on with that plan",
    )
    .await?;
    let stages = ledger::plan::child_stages(&plan.text);
    let key = digest(&["decompose", plan.hash()]);
    let (topology_source, phases) = match stages.is_empty() {
        false => (Topology::Typed, Phase::in_sequence(&stages)),
        true if dry_run => return run.task_context().await.map(|_| Err(Divided::Unasked)),
        true => match ask_for_phases(run, plan, &key).await? {
            Some(phases) => (Topology::Model, phases),
            None => {
                run.save_summary()?;
                let request = host::waiting(&run.session().common().journal)
                    .pop()
                    .context("the host's request is lost")?;
                return Ok(Err(Divided::Pending(Box::new(request))));
            }
        },
    };
    let Conversation { thread, trust, .. } = run.session().conversation()?;
    let checkpoint = Checkpoint {
        parent_issue: thread.number,
        plan_hash: plan.hash().into(),
        mode,
        topology_source,
        phases,
        shared_parent_context: (topology_source == Topology::Typed)
            .then(|| ledger::plan::readable(&plan.text)),
    };
    let text = format!(
        "Dividing the plan into {}.",
        count(checkpoint.phases.len(), "phase")
    );
    let body = notice::comment(&text, &[notice::write(&checkpoint, trust)]);
    let checked = check(
        &checkpoint,
        &body,
        run.session().settings().flat_child_limit,
    );
    if dry_run {
        return checked.map(|()| Ok(checkpoint));
    }
    let posted = checked.and_then(|()| run.session_mut().outbox_mut().queue_comment(body));
    // Phases that will not do are forgotten too, so that a rerun asks afresh.
    let journal = &run.session().common().journal;
    host::close(journal, &key)
        .and_then(|()| journal.forget_turn(&key))
        .and(posted)?;
    run.session_mut().send_waiting().await?;
    Ok(Ok(checkpoint))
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
        Err(fault) => Err(could_not(FailedTurn {
            call: turn.call,
            fault,
        })),
    }
}

fn could_not(FailedTurn { call, fault }: FailedTurn) -> anyhow::Error {
    let message = format!(
        "{} could not divide the plan ({}): {}",
        call.seat, fault.cause, fault.message
    );
    match fault.resume_at {
        _ if fault.cause == Cause::Budget => Failure::of(
            FailureKind::Budget,
            message,
            "raise that limit, and run again",
        )
        .into(),
        Some(time) => Failure::of(
            FailureKind::RateLimited(time),
            message,
            format!("run again after {time:.0}"),
        )
        .into(),
        None => unavailable(message, "run the same command again; no issue was filed"),
    }
}

fn check(checkpoint: &Checkpoint, body: &str, limit: usize) -> Result<()> {
    let phases = &checkpoint.phases;
    phases::check(phases, limit).map_err(|defect| {
        let message = format!("the division cannot be filed: {defect}");
        match (defect, checkpoint.topology_source) {
            (Defect::TooMany { .. }, _) => usage(
                message,
                "no issue was filed. Join related phases in the plan, split the issue into several parents, or raise --flat-child-limit",
            ),
            (_, Topology::Model) => failure(message, "no issue was filed; a rerun asks afresh"),
            (_, Topology::Typed) => failure(message, "no issue was filed; correct the plan's stages"),
        }
    })?;
    // With the longest numbers that a dependency could get.
    (0..phases.len())
        .try_for_each(|place| child(checkpoint, place, &vec![u32::MAX; place]).require_fit())?;
    if body.chars().count() > BODY_LIMIT {
        return Err(failure(
            "the phases are too long for one comment to record",
            "no issue was filed; shorten the plan, or use fewer phases",
        ));
    }
    Ok(())
}

/// `earlier` are the numbers of the phases before it.
fn child(checkpoint: &Checkpoint, place: usize, earlier: &[u32]) -> NewIssue {
    let phase = &checkpoint.phases[place];
    let parent = checkpoint.parent_issue;
    let needs = list(
        phase
            .dependencies(&checkpoint.phases)
            .iter()
            .filter_map(|it| earlier.get(*it))
            .map(|number| format!("#{number}")),
    );
    let context = Some(&phase.parent_context)
        .filter(|it| !it.is_empty())
        .or(checkpoint.shared_parent_context.as_ref());
    let mut text = format!(
        "Phase {} of {} of #{parent}.",
        place + 1,
        checkpoint.phases.len()
    );
    text.extend((!needs.is_empty()).then(|| format!(" It waits for {needs}.")));
    text += match phase.automation {
        Automation::AgentPr => "",
        Automation::HumanAction => " A person must do this, and then close it.",
        Automation::ManualClose => " A person must check this, and then close it.",
    };
    for (heading, section) in [
        ("Scope", Some(&phase.scope)),
        ("Not in this phase", Some(&phase.non_goals)),
        ("Dependencies", Some(&phase.dependency_notes)),
        ("Validation", Some(&phase.validation)),
        ("Risk", Some(&phase.rollout_risk)),
        ("From the plan, for context", context),
    ] {
        text.extend(
            section
                .filter(|it| !it.trim().is_empty())
                .map(|it| format!("\n\n### {heading}\n\n{}", inert_document(it))),
        );
    }
    let human = if phase.automation == Automation::AgentPr {
        ""
    } else {
        "[Human] "
    };
    NewIssue {
        title: format!(
            "{human}Phase {}: {} (from #{parent})",
            place + 1,
            inert_line(&phase.title)
        ),
        text,
        marker: checkpoint.identity(place),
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
    dry_run: bool,
) -> Result<Vec<Option<Listed>>> {
    let conversation = session.conversation()?;
    let registry = Registry::of(conversation);
    let phases = &checkpoint.phases;
    let markers: Vec<String> = (0..phases.len())
        .map(|place| checkpoint.identity(place))
        .collect();
    let mut filed = registry.read().await?;
    let mut children = Vec::<Listed>::new();
    if dry_run {
        return Ok(markers
            .iter()
            .map(|marker| filed.find(marker).cloned())
            .collect());
    }
    for place in 0..phases.len() {
        let earlier: Vec<u32> = children.iter().map(|child| child.number).collect();
        children.push(
            registry
                .file(&child(checkpoint, place, &earlier), &mut filed)
                .await?,
        );
    }
    let children = registry
        .settle(markers.iter().map(String::as_str).zip(children))
        .await?;
    let unlinked = registry.adopt(checkpoint.parent_issue, &children).await?;
    let summary = Decomposition {
        parent_issue: checkpoint.parent_issue,
        plan_hash: checkpoint.plan_hash.clone(),
        mode,
        phase_count: phases.len(),
        phase_titles: phases.iter().map(|phase| phase.title.clone()).collect(),
        automation: phases.iter().map(|phase| phase.automation).collect(),
        children: children
            .iter()
            .map(|it| Child {
                title: it.title.clone(),
                url: Some(it.url.clone()),
                number: Some(it.number),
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
    unlinked.into_iter().for_each(|note| session.note(note));
    session.post(body).await?;
    Ok(children.into_iter().map(Some).collect())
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
    let phases: Vec<Phase> = all.iter().map(|it| it.phase.clone()).collect();
    Ok(phases::next(&phases, &finished).map(|place| all[place].clone()))
}

/// Refuses what would do the work of unfinished phases a second time.
pub async fn require_no_open_phases(session: &Session, hint: &str) -> Result<()> {
    let conversation @ Conversation { thread, trust, .. } = session.conversation()?;
    let mut summaries = notice::find::<Decomposition>(&thread.comments, trust);
    summaries.retain(|it| it.parent_issue == thread.number);
    let mut children: Vec<u32> = summaries
        .iter()
        .flat_map(|it| &it.children)
        .filter_map(|it| it.number)
        .collect();
    // A run that was killed while filing left no summary.
    for checkpoint in notice::find::<Checkpoint>(&thread.comments, trust) {
        if summaries
            .iter()
            .all(|it| it.plan_hash != checkpoint.plan_hash)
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
        .any(|it| it.child_issue_number == child)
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
