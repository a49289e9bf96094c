//! The stages that the commands on an issue are made of: its plan, its phases and its first code.

use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::Global;
use crate::cli::flags::run::{RunFlags, joined};
use crate::cli::flags::target::GithubFlags;
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::foreground::{ForegroundRun, Output, RunArgs, print_dry_run};
use crate::cli::invocation::lifecycle;
use crate::cli::terminal::output;
use crate::engine::Mode;
use crate::engine::phases::Automation;
use crate::engine::plan::Plan;
use crate::error::failure;
use crate::github::Reference;
use crate::ledger::notice::DecompositionMode;
use crate::report::{Commands, StopReason};
use crate::text::{count, printable};
use crate::workflow::issue::phases::{Divided, PhaseIssue};
use crate::workflow::issue::{assignment, phases};
use crate::workflow::session::Session;
use crate::workflow::targets::{IssueRef, TargetName};
use crate::workflow::unattended::pause::Ended;

#[derive(clap::Args)]
pub struct IssueFlags {
    /// The branch that the work starts from and goes into [default: the repository's default]
    #[arg(long, value_name = "BRANCH")]
    pub base: Option<String>,

    /// Take a lease on GitHub first, so that no other machine pays for the same turn
    #[arg(long, help_heading = "GitHub")]
    lease: bool,

    #[command(flatten)]
    pub run: RunFlags,

    #[command(flatten)]
    pub github: GithubFlags,
}

#[derive(Default, clap::Args)]
pub struct QuestionFlags {
    /// Answer the planner's or coder's questions here, and not on the issue
    #[arg(long, conflicts_with_all = ["no_input", "detach"])]
    interactive: bool,

    /// How many times the planner or coder may ask [default: 3]
    #[arg(long, value_name = "N")]
    max_clarification_rounds: Option<usize>,
}

/// One command's work on one issue.
pub struct Stages<'a> {
    pub flags: &'a IssueFlags,
    pub questions: &'a QuestionFlags,
    /// As it was typed.
    pub issue: Reference,
    pub line: CommandLine,
    pub merges: bool,
    pub output: Output,
    /// From the command's own flags.
    pub settings: Value,
    /// Added to the result.
    pub keys: Value,
    pub global: Global,
}

/// A stage has printed the result, and this is the exit code; or the next stage can begin.
pub type Then<T> = ControlFlow<u8, T>;

impl<'a> Stages<'a> {
    pub fn new(
        flags: &'a IssueFlags,
        questions: &'a QuestionFlags,
        issue: Reference,
        output: Output,
        global: Global,
    ) -> Self {
        let (line, keys) = (CommandLine::typed(), json!({"issue": issue.number}));
        Self {
            flags,
            questions,
            issue,
            line,
            merges: false,
            output,
            settings: json!({}),
            keys,
            global,
        }
    }

    pub fn dry_run(&self) -> bool {
        self.flags.run.dry_run
    }

    /// Another number in the issue's repository.
    pub fn sibling(&self, number: u32) -> Reference {
        Reference {
            number,
            ..self.issue.clone()
        }
    }

    pub async fn open(
        &self,
        target: TargetName,
        mode: Mode,
        onward: impl FnOnce(&Session) -> Option<CommandLine>,
    ) -> Result<ForegroundRun> {
        let IssueFlags { run, github, .. } = self.flags;
        let settings = joined(
            json!({"lease": self.flags.lease.then_some(true), "max_clarification_rounds": self.questions.max_clarification_rounds}),
            self.settings.clone(),
        );
        let order = RunArgs {
            target,
            mode,
            merges: self.merges,
            output: self.output,
            flags: run,
            github,
            settings,
        };
        let commands = |session: &Session| Commands {
            onward: onward(session).map(|line| line.to_string()),
            ..Commands::all(&self.line.to_string())
        };
        let mut foreground = ForegroundRun::open(order, commands, self.global)
            .await?
            .interactive(self.questions.interactive);
        foreground.keys = self.keys.clone();
        Ok(foreground)
    }

    pub async fn planning(&self, mode: Mode) -> Result<ForegroundRun> {
        let name = IssueRef {
            base: self.flags.base.clone(),
            may_be_done: mode == Mode::Loop,
            ..IssueRef::new(self.flags.github.locate(&self.issue)?)
        };
        let implement = self
            .line
            .as_command("implement", &self.issue)
            .without(&["plan-file"]);
        self.open(TargetName::Issue(name), mode, |_| Some(implement))
            .await
    }

    /// The plan that was supplied, which is put on record; else the approved one, if any.
    pub async fn plan(
        &self,
        planning: &mut ForegroundRun,
        supplied: Option<&str>,
    ) -> Result<Option<Plan>> {
        let Some(text) = supplied else {
            return assignment::approved_plan(planning.run.session());
        };
        planning.run.supply_plan(text).await?;
        if !self.dry_run() {
            planning.run.session_mut().catch_up().await?;
        }
        Ok(assignment::latest_plan(planning.run.session()))
    }

    pub fn require_plan(&self, plan: Option<Plan>) -> Result<Plan> {
        let plan_round = self.line.as_command("plan-round", &self.issue);
        plan.ok_or_else(|| {
            failure(
                format!("issue {} has no plan", self.issue),
                format!("give one with --plan-file, or run `{plan_round}`"),
            )
        })
    }

    /// The phases, and the keys that tell of them.
    pub async fn divide(
        &self,
        planning: &mut ForegroundRun,
        plan: &Plan,
        mode: DecompositionMode,
    ) -> Result<Then<(Vec<PhaseIssue>, Value)>> {
        let keys = json!({"plan_hash": plan.hash(), "mode": mode, "dry_run": self.dry_run()});
        Ok(
            match planning
                .attend(async |run| phases::divide(run, plan, mode, self.dry_run()).await)
                .await?
            {
                Divided::Phases { phases, reused } => {
                    let keys = joined(
                        keys,
                        json!({"reused": reused, "phase_count": phases.len(), "phases": phases}),
                    );
                    Then::Continue((phases, keys))
                }
                Divided::Unasked => {
                    let steps = [
                        "ask the coder to divide the plan".into(),
                        "then file an issue for each phase".into(),
                    ];
                    let keys = joined(
                        keys,
                        json!({"reused": false, "phase_count": null, "phases": []}),
                    );
                    Then::Break(self.rehearsal(&steps, keys))
                }
                Divided::Pending(request) => {
                    let message = format!(
                        "Waiting for the host. Answer {} in host-review.md beside it.",
                        request.dir.join("prompt.md").display()
                    );
                    let keys = joined(
                        keys,
                        json!({"state": "pending", "request_dir": request.dir}),
                    );
                    Then::Break(self.report(
                        StopReason::Host,
                        &message,
                        Some(request.command()),
                        keys,
                    ))
                }
            },
        )
    }

    pub fn report_phases(&self, phases: &[PhaseIssue], keys: Value) -> u8 {
        let line = |it: &PhaseIssue| format!("phase {}, \"{}\"", it.index, it.phase.title);
        if self.dry_run() {
            let step = |it: &PhaseIssue| {
                it.issue_number.map_or_else(
                    || format!("file {}", line(it)),
                    |number| format!("keep #{number} for {}", line(it)),
                )
            };
            return self.rehearsal(&phases.iter().map(step).collect::<Vec<_>>(), keys);
        }
        let lines: String = phases
            .iter()
            .map(|it| {
                format!(
                    "\n  {}  {}",
                    line(it),
                    it.issue_url.as_deref().unwrap_or_default()
                )
            })
            .collect();
        let next = format!(
            "{} --by-phase",
            self.line.as_command("implement", &self.issue)
        );
        self.report(
            StopReason::Done,
            &format!("The plan has {}:{lines}", count(phases.len(), "phase")),
            Some(next),
            keys,
        )
    }

    /// The assignment of the phase that is due, if that is an agent's.
    pub async fn next_phase(
        &mut self,
        planning: &mut ForegroundRun,
        plan: &Plan,
    ) -> Result<Then<IssueRef>> {
        let (phases, keys) = match self
            .divide(planning, plan, DecompositionMode::ImplementByPhase)
            .await?
        {
            Then::Continue(divided) => divided,
            Then::Break(code) => return Ok(Then::Break(code)),
        };
        let session = planning.run.session_mut();
        let phase = phases::next_phase(session, &phases).await?;
        self.keys = joined(
            self.keys.clone(),
            json!({"phase": phase, "decomposition_reused": keys["reused"], "plan_hash": plan.hash()}),
        );
        let Some(phase) = phase else {
            return Ok(Then::Break(self.report(
                StopReason::Done,
                "Every phase is closed or merged.",
                None,
                json!({"state": "completed"}),
            )));
        };
        let name = format!("phase {}, \"{}\"", phase.index, phase.phase.title);
        Ok(match phase.issue_number {
            _ if phase.phase.automation != Automation::AgentPr => {
                let message = format!(
                    "Next is {name}, which is a person's. Close its issue when it is done. {}",
                    phase.issue_url.unwrap_or_default()
                );
                Then::Break(self.report(
                    StopReason::Confirmation,
                    message.trim_end(),
                    Some(self.line.to_string()),
                    json!({"state": "stopped"}),
                ))
            }
            Some(child) => {
                if !self.dry_run() {
                    phases::begin_phase(session, plan, &phase, child).await?;
                }
                Then::Continue(assignment::assign_phase(session, plan, child)?)
            }
            None => {
                let steps = [
                    format!("file {}", count(phases.len(), "phase")),
                    format!("then implement {name}"),
                ];
                Then::Break(self.rehearsal(&steps, json!({"state": "would-implement"})))
            }
        })
    }

    fn rehearsal(&self, steps: &[String], keys: Value) -> u8 {
        print_dry_run(
            &format!("issue {}", self.issue),
            steps,
            None,
            joined(self.keys.clone(), keys),
            self.global,
        )
    }

    /// A result that is no round's.
    fn report(
        &self,
        reason: StopReason,
        message: &str,
        next_command: Option<String>,
        keys: Value,
    ) -> u8 {
        let stop_reason = matches!(self.output, Output::Loop(_)).then_some(reason);
        let own = json!({"stop_reason": stop_reason, "message": message, "next_command": next_command, "dry_run": self.dry_run()});
        let result = joined(joined(own, self.keys.clone()), keys);
        lifecycle::conclude(&result, Ended::Settled);
        if self.global.json {
            output::json(&result);
        } else {
            let next = next_command
                .map(|command| format!("  Next: {command}\n"))
                .unwrap_or_default();
            output::text(&printable(&format!("{message}\n{next}")));
        }
        if self.dry_run() || matches!(self.output, Output::Step { exit_code: false }) {
            0
        } else {
            reason.exit_code()
        }
    }
}
