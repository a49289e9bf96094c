//! What an issue's coder is given: which plan, and which part of the issue.

use anyhow::Result;

use super::{phases, split};
use crate::engine::plan::Plan;
use crate::error::{failure, usage};
use crate::ledger::notice;
use crate::ledger::notice::{Child, StageHandoff};
use crate::ledger::plan::{all_stages, child_stages};
use crate::text::list;
use crate::workflow::session::Session;
use crate::workflow::targets::recorded_policy::for_plan;
use crate::workflow::targets::{Assignment, Conversation, IssueRef};

/// The issue's latest plan, approved or not.
pub fn latest_plan(session: &Session) -> Option<Plan> {
    let plan = Plan::recorded(
        session.state(),
        session.state().plan()?.0.as_str(),
        &for_plan(session.state()),
    )?;
    // If a requirement was signed after the approval, the plan has no current round and is not approved.
    let subject = crate::engine::Subject {
        instructions: None,
        ..session.subject().clone()
    };
    Some(Plan {
        approved: plan.approved && session.state().current_round(&subject).is_some(),
        ..plan
    })
}

/// The issue's latest plan. Fails if that plan is not approved.
pub fn approved_plan(session: &Session) -> Result<Option<Plan>> {
    match latest_plan(session) {
        Some(plan) if !plan.approved => Err(failure(
            format!("the plan on {} is not approved", session.common().name),
            format!(
                "finish its review with `agent-loop plan-round{}`, or give a plan to `implement` with --plan-file",
                session.common().steer_args
            ),
        )),
        plan => Ok(plan),
    }
}

/// Like [`approved_plan`], but a plan that has a pull request needs no approval: the pull request is reviewed
/// instead.
pub fn plan_in_force(session: &Session) -> Result<Option<Plan>> {
    match latest_plan(session) {
        Some(plan) if is_handed_off(session, Some(&plan))? => Ok(Some(plan)),
        _ => approved_plan(session),
    }
}

fn is_handed_off(session: &Session, plan: Option<&Plan>) -> Result<bool> {
    let Conversation { thread, trust, .. } = session.conversation()?;
    let handoffs = notice::handoffs(thread.number, &thread.comments, trust);
    Ok(handoffs
        .iter()
        .any(|(_, hash)| hash.as_deref() == plan.map(Plan::hash)))
}

/// Files an issue for each stage of the plan. With `has_phases`, the stages that will be phases are left out.
pub async fn split_plan(
    session: &mut Session,
    plan: &Plan,
    has_phases: bool,
) -> Result<Vec<Child>> {
    let mut stages = all_stages(&plan.text);
    if has_phases {
        let phases = child_stages(&plan.text);
        stages.retain(|stage| !phases.contains(stage));
    }
    if stages.is_empty() {
        return Ok(Vec::new());
    }
    session.catch_up().await?;
    let children = split::materialize(session, &plan.subject, &stages).await?;
    session.observe().await?;
    Ok(children)
}

/// Names the issue to implement: this issue, or the issue `stage` that was split from it.
pub async fn assign(
    session: &mut Session,
    plan: Option<Plan>,
    stage: Option<u32>,
    dry_run: bool,
) -> Result<IssueRef> {
    let children = split::children(session)?;
    let parent = session.conversation()?.thread.number;
    let Some(number) = stage else {
        if !is_handed_off(session, plan.as_ref())? {
            let by_phase = format!(
                "agent-loop implement{} --by-phase",
                session.common().steer_args
            );
            phases::require_no_open_phases(
                session,
                &format!("go on with `{by_phase}`, or close them to have it done in one"),
            )
            .await?;
        }
        let leaves_stages = plan
            .as_ref()
            .is_some_and(|plan| all_stages(&plan.text).len() > child_stages(&plan.text).len());
        return assigned(
            session,
            parent,
            Assignment {
                plan,
                parent: None,
                is_partial: leaves_stages || !children.is_empty(),
            },
        );
    };
    let Some(child) = children.iter().find(|child| child.number == Some(number)) else {
        let numbers = list(children.iter().filter_map(|child| child.number));
        let hint = if numbers.is_empty() {
            "it has none; --materialize-split-issues files them".into()
        } else {
            format!("give the issue number of one of its stages: {numbers}")
        };
        return Err(usage(
            format!("#{number} is not a stage of {}", session.common().name),
            hint,
        ));
    };
    let Conversation { thread, trust, .. } = session.conversation()?;
    let is_announced = notice::find::<StageHandoff>(&thread.comments, trust)
        .iter()
        .any(|handoff| handoff.child_issue_number == number);
    if !is_announced
        && !dry_run
        && let Some(plan) = &plan
    {
        let handoff = StageHandoff {
            parent_issue: parent,
            plan_hash: plan.hash().into(),
            child_issue_number: number,
            child_issue_url: child.url.clone(),
        };
        session
            .post(notice::comment(
                &format!("The plan is carried out in #{number}."),
                &[notice::write(&handoff, trust)],
            ))
            .await?;
    }
    assigned(
        session,
        number,
        Assignment {
            plan,
            parent: Some(parent),
            is_partial: false,
        },
    )
}

pub fn assign_phase(session: &Session, plan: &Plan, child: u32) -> Result<IssueRef> {
    let parent = Some(session.conversation()?.thread.number);
    assigned(
        session,
        child,
        Assignment {
            plan: Some(plan.clone()),
            parent,
            is_partial: false,
        },
    )
}

fn assigned(session: &Session, number: u32, assignment: Assignment) -> Result<IssueRef> {
    let base = session
        .target()
        .issue()
        .and_then(|issue| issue.named_base.clone());
    Ok(IssueRef {
        reference: session.conversation()?.reference(number),
        base,
        assignment: Some(assignment),
        may_be_done: false,
    })
}
