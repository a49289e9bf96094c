//! What an issue's coder is given: which plan, and which part of the issue.

use anyhow::Result;

use super::split;
use crate::engine::plan::Plan;
use crate::error::{failure, usage};
use crate::ledger::notice;
use crate::ledger::notice::{Child, StageHandoff};
use crate::ledger::plan::{all_stages, child_stages};
use crate::text::list;
use crate::workflow::session::Session;
use crate::workflow::session::policy::for_plan;
use crate::workflow::targets::{Assignment, Conversation, IssueRef};

impl Session {
    /// The issue's latest plan, approved or not.
    pub fn latest_plan(&self) -> Option<Plan> {
        let plan = Plan::recorded(
            &self.state,
            self.state.plan()?.0.as_str(),
            &for_plan(&self.state),
        )?;
        // A requirement that was signed since has yet to be read against it.
        let subject = crate::engine::Subject {
            instructions: None,
            ..self.subject.clone()
        };
        Some(Plan {
            approved: plan.approved && self.state.current_round(&subject).is_some(),
            ..plan
        })
    }

    /// That plan, which must be approved if there is one.
    pub fn approved_plan(&self) -> Result<Option<Plan>> {
        match self.latest_plan() {
            Some(plan) if !plan.approved => Err(failure(
                format!("the plan on {} is not approved", self.common().name),
                format!(
                    "finish its review with `agent-loop plan-round{}`, or give a plan to `implement` with --plan-file",
                    self.steer_args()
                ),
            )),
            plan => Ok(plan),
        }
    }

    /// The same, but a plan that has its pull request is past approving: that is reviewed in its stead.
    pub fn plan_in_force(&self) -> Result<Option<Plan>> {
        match self.latest_plan() {
            Some(plan) if self.is_handed_off(Some(&plan))? => Ok(Some(plan)),
            _ => self.approved_plan(),
        }
    }

    fn is_handed_off(&self, plan: Option<&Plan>) -> Result<bool> {
        let Conversation { thread, trust, .. } = self.conversation()?;
        let handoffs = notice::handoffs(thread.number, &thread.comments, trust);
        Ok(handoffs
            .iter()
            .any(|(_, hash)| hash.as_deref() == plan.map(Plan::hash)))
    }

    /// Files the stages that the plan leaves to other issues; all of them, unless they are to be phases.
    pub async fn split_plan(&mut self, plan: &Plan, has_phases: bool) -> Result<Vec<Child>> {
        let mut stages = all_stages(&plan.text);
        stages.retain(|stage| !has_phases || !child_stages(&plan.text).contains(stage));
        if stages.is_empty() {
            return Ok(Vec::new());
        }
        self.catch_up().await?;
        let children = split::materialize(self, &plan.subject, &stages).await?;
        self.observe().await?;
        Ok(children)
    }

    /// The issue itself, or the `stage` into which it was split.
    pub async fn assign(
        &mut self,
        plan: Option<Plan>,
        stage: Option<u32>,
        dry_run: bool,
    ) -> Result<IssueRef> {
        let (children, parent) = (split::children(self)?, self.conversation()?.thread.number);
        let Some(number) = stage else {
            if !self.is_handed_off(plan.as_ref())? {
                let by_phase = format!("agent-loop implement{} --by-phase", self.steer_args());
                self.require_no_open_phases(&format!(
                    "go on with `{by_phase}`, or close them to have it done in one"
                ))
                .await?;
            }
            let leaves_stages = plan
                .as_ref()
                .is_some_and(|plan| all_stages(&plan.text).len() > child_stages(&plan.text).len());
            return self.assigned(
                parent,
                Assignment {
                    plan,
                    parent: None,
                    is_partial: leaves_stages || !children.is_empty(),
                },
            );
        };
        let Some(child) = children.iter().find(|child| child.number == Some(number)) else {
            let hint = match list(children.iter().filter_map(|child| child.number)) {
                none if none.is_empty() => {
                    "it has none; --materialize-split-issues files them".into()
                }
                numbers => format!("give the issue number of one of its stages: {numbers}"),
            };
            return Err(usage(
                format!("#{number} is not a stage of {}", self.common().name),
                hint,
            ));
        };
        let Conversation { thread, trust, .. } = self.conversation()?;
        let is_said = notice::find::<StageHandoff>(&thread.comments, trust)
            .iter()
            .any(|it| it.child_issue_number == number);
        if let Some(plan) = plan.as_ref().filter(|_| !is_said && !dry_run) {
            let handoff = StageHandoff {
                parent_issue: parent,
                plan_hash: plan.hash().into(),
                child_issue_number: number,
                child_issue_url: child.url.clone(),
            };
            self.post(notice::comment(
                &format!("The plan is carried out in #{number}."),
                &[notice::write(&handoff, trust)],
            ))?;
            self.send_waiting().await?;
        }
        self.assigned(
            number,
            Assignment {
                plan,
                parent: Some(parent),
                is_partial: false,
            },
        )
    }

    pub fn assign_phase(&self, plan: &Plan, child: u32) -> Result<IssueRef> {
        let parent = Some(self.conversation()?.thread.number);
        self.assigned(
            child,
            Assignment {
                plan: Some(plan.clone()),
                parent,
                is_partial: false,
            },
        )
    }

    fn assigned(&self, number: u32, assignment: Assignment) -> Result<IssueRef> {
        let base = self
            .target
            .issue()
            .and_then(|issue| issue.named_base.clone());
        Ok(IssueRef {
            reference: self.conversation()?.reference(number),
            base,
            assignment: Some(assignment),
            may_be_done: false,
        })
    }

    /// Sends what is waiting, and reads the thread again if anything was.
    pub async fn catch_up(&mut self) -> Result<()> {
        if self.waiting_writes() > 0 {
            self.send_waiting().await?;
            self.observe().await?;
        }
        self.delete_copies().await;
        Ok(())
    }

    /// The pull request that the issue has gone to, and whether that is merged.
    pub fn pull_request(&self) -> Option<(u32, bool)> {
        self.target
            .issue()?
            .pull
            .as_ref()
            .map(|pull| (pull.number, pull.merged))
    }
}
