//! What the commands on an issue share: setting up its stages, and wording where they ended.

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::flags::issue::{IssueFlags, QuestionFlags};
use crate::cli::invocation::command_line::CommandLine;
use crate::cli::invocation::context::Invocation;
use crate::cli::invocation::foreground::Foreground;
use crate::cli::terminal::reply::{Reply, joined};
use crate::cli::terminal::results::{self, Output};
use crate::github::Reference;
use crate::report::StopReason;
use crate::text::{count, printable};
use crate::workflow::issue::phases::{Divided, PhaseIssue};
use crate::workflow::issue::stages::{Division, IssueEnd, Milestones, Stages};
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::pause::Ended;

pub struct IssueCommand<'a> {
    pub foreground: Foreground<'a>,
    flags: &'a IssueFlags,
    /// The issue as it was typed.
    issue: Reference,
    /// Added to the result.
    pub keys: Value,
}

impl<'a> IssueCommand<'a> {
    pub async fn new(
        invocation: &'a Invocation,
        flags: &'a IssueFlags,
        questions: &QuestionFlags,
        issue: Reference,
        output: Output,
    ) -> Result<Self> {
        let mut foreground = Foreground::new(invocation, &flags.run, &flags.github, output).await?;
        flags.lease.apply(&mut foreground.settings);
        questions.apply(&mut foreground.settings);
        foreground.interactive = questions.interactive;
        Ok(Self {
            foreground,
            flags,
            keys: json!({"issue": issue.number}),
            issue,
        })
    }

    /// Has the results suggest the command `name` on the issue, in place of the typed command.
    pub fn go_on_as(&mut self, name: &str) {
        self.foreground.line = self.suggest(name);
    }

    pub fn stages(&self) -> Result<Stages<'_, Foreground<'a>>> {
        Ok(Stages {
            launcher: &self.foreground,
            name: self.issue.to_string(),
            issue: self.flags.github.locate(&self.issue)?,
            base: self.flags.base.clone(),
            dry_run: self.dry_run(),
            implement_command: self
                .suggest("implement")
                .without(&["plan-file"])
                .to_string(),
            plan_command: self.suggest("plan-round").to_string(),
            milestones: Milestones::default(),
        })
    }

    /// The command that reviews a pull request of the issue's repository.
    pub fn review_command(&self, number: u32) -> String {
        let pull = Reference {
            number,
            ..self.issue.clone()
        };
        self.foreground
            .line
            .as_command("pr-round", &pull)
            .to_string()
    }

    /// `keys` tell of the stages so far.
    pub fn reply(&self, end: IssueEnd, keys: Value) -> Reply {
        let keys = joined(self.keys.clone(), keys);
        let with_state = |state: &str| joined(keys.clone(), json!({"state": state}));
        match end {
            IssueEnd::Run(end) => {
                let prints_json = self.foreground.invocation.json;
                self.foreground.output.reply(end, keys, prints_json)
            }
            IssueEnd::Division(division) => self.reply_with_division(division, keys),
            IssueEnd::AllPhasesDone => {
                let message = "Every phase is closed or merged.";
                self.reply_without_round(StopReason::Done, message, None, with_state("completed"))
            }
            IssueEnd::PersonsPhase(phase) => {
                let message = format!(
                    "Next is {}, which is a person's. Close its issue when it is done. {}",
                    phase_name(&phase),
                    phase.issue_url.as_deref().unwrap_or_default()
                );
                let next = Some(self.foreground.line.to_string());
                self.reply_without_round(
                    StopReason::Confirmation,
                    message.trim_end(),
                    next,
                    with_state("stopped"),
                )
            }
            IssueEnd::WouldFilePhases {
                count: phases,
                first,
            } => {
                let steps = [
                    format!("file {}", count(phases, "phase")),
                    format!("then implement {}", phase_name(&first)),
                ];
                self.reply_to_dry_run(&steps, with_state("would-implement"))
            }
        }
    }

    fn dry_run(&self) -> bool {
        self.flags.run.dry_run
    }

    fn suggest(&self, name: &str) -> CommandLine {
        self.foreground.line.as_command(name, &self.issue)
    }

    fn reply_with_division(&self, division: Division, mut keys: Value) -> Reply {
        keys["plan_hash"] = json!(division.plan_hash);
        keys["mode"] = json!(division.mode);
        keys["dry_run"] = json!(self.dry_run());
        match division.result {
            Divided::Phases { phases, reused } => {
                let own = json!({"reused": reused, "phase_count": phases.len(), "phases": phases});
                self.reply_with_phases(&phases, joined(keys, own))
            }
            Divided::Unasked => {
                let steps = [
                    "ask the coder to divide the plan".into(),
                    "then file an issue for each phase".into(),
                ];
                let own = json!({"reused": false, "phase_count": null, "phases": []});
                self.reply_to_dry_run(&steps, joined(keys, own))
            }
            Divided::Pending(request) => {
                let message = format!(
                    "Waiting for the host. Answer {} in host-review.md beside it.",
                    request.dir.join("prompt.md").display()
                );
                let own = json!({"state": "pending", "request_dir": request.dir});
                self.reply_without_round(
                    StopReason::Host,
                    &message,
                    Some(request.command()),
                    joined(keys, own),
                )
            }
        }
    }

    fn reply_with_phases(&self, phases: &[PhaseIssue], keys: Value) -> Reply {
        if self.dry_run() {
            let step = |phase: &PhaseIssue| match phase.issue_number {
                Some(number) => format!("keep #{number} for {}", phase_name(phase)),
                None => format!("file {}", phase_name(phase)),
            };
            let steps: Vec<String> = phases.iter().map(step).collect();
            return self.reply_to_dry_run(&steps, keys);
        }
        let mut message = format!("The plan has {}:", count(phases.len(), "phase"));
        for phase in phases {
            let url = phase.issue_url.as_deref().unwrap_or_default();
            message += &format!("\n  {}  {url}", phase_name(phase));
        }
        let next = self.suggest("implement").with_switch("by-phase");
        self.reply_without_round(StopReason::Done, &message, Some(next.to_string()), keys)
    }

    fn reply_to_dry_run(&self, steps: &[String], keys: Value) -> Reply {
        results::dry_run(&format!("issue {}", self.issue), steps, None, keys)
    }

    fn reply_without_round(
        &self,
        reason: StopReason,
        message: &str,
        next_command: Option<String>,
        keys: Value,
    ) -> Reply {
        let output = self.foreground.output;
        let own = json!({
            "stop_reason": matches!(output, Output::Loop(_)).then_some(reason),
            "message": message,
            "next_command": next_command,
            "dry_run": self.dry_run(),
        });
        let result = joined(own, keys);
        let mut text = format!("{message}\n");
        if let Some(command) = next_command {
            text += &format!("  Next: {command}\n");
        }
        let exit = if self.dry_run() || matches!(output, Output::Step { exit_code: false }) {
            Exit::Done
        } else {
            reason.into()
        };
        Reply::new(&result, printable(&text))
            .with_exit(exit)
            .concluding(result, Ended::Settled)
    }
}

fn phase_name(phase: &PhaseIssue) -> String {
    format!("phase {}, \"{}\"", phase.index, phase.phase.title)
}
