//! The message and the next command for each way in which a run can end.

use super::{Advice, Explanation, INTERRUPTED, approval, ci, out_of_quota};
use crate::engine::bots::Halt;
use crate::engine::{
    Cause, Choice, FailedTurn, HeadStatus, Item, ItemId, Question, Reversal, SeatName, Stop,
    StopReason, SubjectKind,
};
use crate::report::{Commands, Ending};
use crate::text::{clip, count, list, one_line};

impl Ending {
    pub(in crate::report) fn explain(
        &self,
        head_status: &HeadStatus<'_>,
        commands: &Commands,
    ) -> Explanation {
        let again = commands.again.clone();
        let (reason, message, next_command) = match self {
            Self::Stop(stop) => return explain_stop(stop, head_status, commands),
            Self::Undelivered {
                commit,
                why,
                command,
            } => (
                Some(StopReason::Confirmation),
                match commit {
                    Some(commit) => format!(
                        "The fix is kept as commit {}, and is not on your branch: {why}. Take it, then run `{again}`.",
                        commit.short()
                    ),
                    None => format!(
                        "The fix is kept as a patch, and your files are as you left them: {why}. Take it, then run `{again}`."
                    ),
                },
                command.clone(),
            ),
            Self::Interrupted => (Some(StopReason::Interrupted), INTERRUPTED.into(), again),
            Self::Failed(failure) => (
                StopReason::of_failure(failure.kind),
                failure.message.clone(),
                again,
            ),
        };
        Explanation {
            reason,
            message,
            next_command: Some(next_command),
        }
    }
}

fn explain_stop(stop: &Stop, head_status: &HeadStatus<'_>, commands: &Commands) -> Explanation {
    let reason = stop.reason(head_status);
    let writer = StopWriter {
        head_status,
        commands,
    };
    let Advice {
        mut message,
        next_command,
    } = writer.advice(stop);
    let may_take_as_it_is = head_status.policy.confirms && stop.ends_the_loop();
    if may_take_as_it_is && reason != Some(StopReason::Confirmation) {
        message += &format!("\nTo take it as it is: {}", writer.confirm_command());
    }
    Explanation {
        reason,
        message,
        next_command,
    }
}

struct StopWriter<'a> {
    head_status: &'a HeadStatus<'a>,
    commands: &'a Commands,
}

impl StopWriter<'_> {
    fn advice(&self, stop: &Stop) -> Advice {
        let Self {
            head_status,
            commands,
        } = *self;
        let again = &commands.again;
        let head = head_status.subject_name();
        let open = self.open_count();
        match stop {
            Stop::Approved(approval) => Advice {
                message: approval::approved(approval, head_status),
                next_command: commands.onward.clone(),
            },
            Stop::Unconfirmed(approval) => {
                let message = format!(
                    "{} Confirm it, or send it back with --revise NOTE.",
                    approval::approved(approval, head_status)
                );
                Advice::new(message, self.confirm_command())
            }
            Stop::Done => self.done(),
            Stop::Clarification => self.clarification(),
            Stop::Host(seats) => Advice::new(format!("Waiting for {}.", list(seats)), again),
            Stop::ReviewOnly => self.review_only(),
            Stop::RoundLimit(limit) => {
                let limit = count(*limit as usize, "round");
                let message = format!("Not approved: the limit of {limit} is reached with {open}.");
                Advice::new(message, self.extend_command())
            }
            Stop::NoProgress(turn) => self.no_progress(turn),
            Stop::NotConverging => {
                let message = format!(
                    "Not converging: three rounds in a row brought new problems, leaving {open}. Consider a smaller change."
                );
                Advice::new(message, self.extend_command())
            }
            Stop::GateFailed => self.gate_failed(),
            Stop::NeedsSetup(problem) => Advice::new(
                format!(
                    "The tests cannot run, on {head} or on its base: {problem}. That is not the coder's to fix.\n\
                     Checks run in a fresh checkout. Install what they need there with `agent-loop profile set \
                     setup_command COMMAND`, or for one run with --setup-command."
                ),
                again,
            ),
            Stop::Dispute(items) => {
                let message = format!(
                    "The coder disputes {}, and the review upholds it.{}",
                    list(items),
                    self.both_rulings(items)
                );
                Advice::new(message, self.uphold_command(items.first()))
            }
            Stop::Reversal(reversal) => self.reversal(reversal),
            Stop::Undone(items) => {
                let message = format!(
                    "The fix for {} was undone, and is not made again unless you say so.{}",
                    list(items),
                    self.both_rulings(items)
                );
                Advice::new(message, self.uphold_command(items.first()))
            }
            Stop::Unpicked(items) => Advice::new(
                format!("You have yet to pick what becomes of {}.", list(items)),
                again,
            ),
            Stop::Left => Advice::new(
                format!("Not approved: you left {open} on {head}."),
                &commands.fix,
            ),
            Stop::Unavailable(seats) => {
                let causes: Vec<String> = seats
                    .iter()
                    .map(|seat| self.why_unavailable(seat))
                    .collect();
                Advice::new(format!("Could not finish. {}", causes.join(" ")), again)
            }
            Stop::Quota(resume_at) => Advice::new(out_of_quota(*resume_at), again),
            Stop::Budget(spent) => Advice::new(
                format!("The budget is spent: {spent}. Raise it to go on."),
                again,
            ),
            Stop::NeedsTrust => {
                let message = format!(
                    "{head} comes from a fork, so it was only read. Fixing or testing it runs its code on this machine."
                );
                Advice::new(
                    message,
                    format!("{again} --trust-fork={}", head_status.subject.head),
                )
            }
            Stop::Merged => Advice {
                message: approval::merged(head_status),
                next_command: None,
            },
            Stop::ChangesRequested(requests) => {
                Advice::new(approval::changes_requested(requests, head_status), again)
            }
            Stop::Unmerged(reason) => Advice::new(
                format!("{head} is approved, and is not merged: {reason}."),
                again,
            ),
            Stop::CiPending(names) => ci::pending(names, head_status, commands),
            Stop::CiNotRun(names) => ci::not_run(names, head_status, commands),
            Stop::CiStalled(jobs) => ci::stalled(jobs, head_status, commands),
            Stop::CiFailed { jobs, on_base } => ci::failed(jobs, *on_base, head_status, commands),
            Stop::Bots(halt) => self.bots(halt),
            Stop::Damaged => {
                let places = head_status
                    .state
                    .damage
                    .iter()
                    .map(|damage| format!("{} ({})", damage.place, damage.problem));
                Advice::new(
                    format!("The run's record is damaged at {}.", list(places)),
                    commands.skip_damage(),
                )
            }
        }
    }

    fn done(&self) -> Advice {
        let mut message = String::new();
        if let Some(confirmation) = &self.head_status.state.confirmation {
            message = format!("{} {}.", confirmation.by, confirmation.choice);
            if let Choice::Confirm {
                head: confirmed, ..
            } = &confirmation.choice
                && *confirmed != self.head_status.subject.head
            {
                let head = self.head_status.subject_name();
                message += &format!(
                    " The head has since moved to {head}, which this work does not cover."
                );
            }
        }
        let next_command = if self.is_plan() {
            Some(self.commands.again.clone())
        } else {
            self.commands.onward.clone()
        };
        Advice {
            message,
            next_command,
        }
    }

    fn clarification(&self) -> Advice {
        let question = match self.head_status.state.open_question() {
            Some(Question { call, text }) => {
                format!("{} asks: {}", call.seat, clip(text.trim(), 4_000))
            }
            None => String::new(),
        };
        if self.head_status.policy.confirms {
            return Advice::new(question, self.commands.deciding("--answer TEXT"));
        }
        let message = format!("{question}\nAnswer in a comment on the issue, then go on.");
        Advice::new(message, &self.commands.again)
    }

    fn review_only(&self) -> Advice {
        let head = self.head_status.subject_name();
        if self.has_conflict() {
            let message = format!("{head} conflicts with its base, which comes before any review.");
            return Advice::new(message, &self.commands.fix);
        }
        if !self.head_status.missing_reviewers().is_empty() {
            let message = format!("The head is now {head}, which has not been reviewed.");
            return Advice::new(message, &self.commands.again);
        }
        let unchanged = if self.is_plan() {
            ""
        } else {
            " Nothing was changed."
        };
        let message = format!("Not approved: {} on {head}.{unchanged}", self.open_count());
        Advice::new(message, &self.commands.fix)
    }

    fn no_progress(&self, turn: &FailedTurn) -> Advice {
        let coder = &turn.call.seat;
        if self.has_conflict() {
            let said = clip(&one_line(&turn.fault.message), 500);
            let message = format!(
                "No progress: {coder} did not resolve the conflict, and nothing was pushed: \"{said}\"\nMerge the base yourself, or uphold the finding for another try."
            );
            return Advice::new(message, self.uphold_command(Some(&ItemId::conflict())));
        }
        if ci::is_all_that_is_open(self.head_status) {
            return ci::unfixed(turn, self.head_status, self.commands);
        }
        let said = clip(&one_line(&turn.fault.message), 300);
        let open_items = self.head_status.open_items();
        let way_on = if open_items.iter().any(|item| item.may_be_dismissed()) {
            self.both_rulings(open_items.iter().map(|item| &item.id))
        } else {
            "\nOnly passing tests close that finding. Fix the code or the test command yourself, or uphold the finding for another try.".into()
        };
        let message = format!("No progress: {coder} changed nothing, and said: \"{said}\"{way_on}");
        Advice::new(message, self.uphold_first_command())
    }

    fn gate_failed(&self) -> Advice {
        if self.head_status.policy.test_command.is_none() {
            return Advice::new(
                "The tests failed when last run, and only a pass closes that. Give the test command again.",
                format!("{} --test-command COMMAND", self.commands.again),
            );
        }
        let outcome = match self.head_status.gate() {
            Some(gate) => gate.summary(),
            None => "have not passed".into(),
        };
        let head = self.head_status.subject_name();
        let message =
            format!("The reviewers have no objection, but the tests {outcome} on {head}.");
        if self.head_status.open_items().is_empty() {
            Advice::new(message, &self.commands.whole)
        } else {
            Advice::new(message, self.extend_command())
        }
    }

    fn reversal(&self, reversal: &Reversal) -> Advice {
        let titled = |ids: &[ItemId]| {
            let items = ids.iter().filter_map(|id| self.head_status.state.item(id));
            list(items.map(|item| format!("{} \"{}\"", item.id, item.finding().title)))
        };
        let way_on = self.both_rulings(reversal.later_items.iter().chain(&reversal.earlier_items));
        let message = format!(
            "The last fix undid round {}'s fix in {}. That one answered {}; this one answers {}.{way_on}",
            reversal.round,
            reversal.file,
            titled(&reversal.earlier_items),
            titled(&reversal.later_items)
        );
        Advice::new(message, self.uphold_command(reversal.later_items.first()))
    }

    /// A line with each command that rules on the first of these items, or on the first that may be dismissed.
    fn both_rulings<'a>(&self, items: impl IntoIterator<Item = &'a ItemId>) -> String {
        if self.commands.is_for_comment {
            return String::new();
        }
        let state = self.head_status.state;
        let items: Vec<&Item> = items.into_iter().filter_map(|id| state.item(id)).collect();
        let uphold = self.uphold_command(items.first().map(|item| &item.id));
        let mut lines = format!("\nTo have it fixed: {uphold}");
        if let Some(item) = items.iter().find(|item| item.may_be_dismissed()) {
            let dismissal = format!("--dismiss {} --reason TEXT", item.id);
            lines += &format!("\nTo dismiss it: {}", self.commands.deciding(&dismissal));
        }
        lines
    }

    fn why_unavailable(&self, seat: &SeatName) -> String {
        let head_status = self.head_status;
        let skipped_a_requirement = head_status.reviews().any(|review| {
            review.call.seat == *seat
                && review.complete
                && !head_status.unconfirmed_by(review).is_empty()
        });
        if skipped_a_requirement {
            return format!("{seat} did not address every signed requirement.");
        }
        if head_status.has_reviewed(seat) && head_status.policy.coder.as_ref() != Some(seat) {
            return format!("{seat} did not rule on every open finding.");
        }
        let last_failure = head_status
            .failures()
            .iter()
            .rfind(|turn| turn.call.seat == *seat);
        match last_failure.map(|turn| turn.fault.cause) {
            Some(cause @ Cause::Auth) => {
                format!("{seat}: {cause}; `agent-loop doctor` says how to log in.")
            }
            Some(cause) => format!("{seat}: {cause}."),
            None => format!(
                "{seat} has not reviewed all of {}.",
                head_status.subject_name()
            ),
        }
    }

    fn bots(&self, halt: &Halt) -> Advice {
        let Commands { again, decide, .. } = self.commands;
        let open_items = self.head_status.open_items();
        match halt {
            Halt::Capped(spent) => {
                let message = format!(
                    "Not approved: the cap is reached after {} for another review, with {}.",
                    count(*spent, "request"),
                    self.open_count()
                );
                Advice::new(
                    message,
                    format!("{again} --max-rereview-requests {}", spent + 2),
                )
            }
            Halt::Stuck => {
                let findings = count(open_items.len(), "finding");
                let message = format!("No progress: the last fix left {findings} as before.");
                Advice::new(message, self.uphold_first_command())
            }
            Halt::Rejected => {
                let rejection = self.head_status.last_rejection();
                let why = rejection.and_then(|turn| turn.fault.message.lines().next());
                let why = why.map(|why| format!(": {why}")).unwrap_or_default();
                Advice::new(
                    format!(
                        "The fix was not pushed{why}. Its edits are kept for the coder's next turn."
                    ),
                    again,
                )
            }
            Halt::ForPeople(items) => {
                let Some(unclear) = open_items.iter().find(|item| item.awaits_reading()) else {
                    let message = format!(
                        "Only a person can settle {}: resolve each thread, or dismiss its finding.",
                        clip(&list(items), 300)
                    );
                    return Advice::new(message, again);
                };
                let message = format!(
                    "{} wrote a review that is neither a pass nor a finding. Read {}, then dismiss it to accept the review, or uphold it to have the coder answer it.",
                    list(unclear.raisers()),
                    unclear.id
                );
                Advice::new(
                    message,
                    format!("{decide} --dismiss {} --reason TEXT", unclear.id),
                )
            }
        }
    }

    fn is_plan(&self) -> bool {
        self.head_status.policy.subject_kind == SubjectKind::Plan
    }

    fn has_conflict(&self) -> bool {
        let open_items = self.head_status.open_items();
        open_items.iter().any(|item| item.id == ItemId::conflict())
    }

    /// "2 items open".
    fn open_count(&self) -> String {
        format!(
            "{} open",
            count(self.head_status.open_items().len(), "finding")
        )
    }

    fn confirm_command(&self) -> String {
        let what = if self.is_plan() { "plan" } else { "final" };
        self.commands.deciding(&format!("--confirm-{what}"))
    }

    fn extend_command(&self) -> String {
        let rounds = self.head_status.extension_needed();
        self.commands.deciding(&format!("--extend {rounds}"))
    }

    fn uphold_command(&self, item: Option<&ItemId>) -> String {
        match item {
            Some(item) => self.commands.deciding(&format!("--uphold {item}")),
            None => self.commands.again.clone(),
        }
    }

    fn uphold_first_command(&self) -> String {
        let open_items = self.head_status.open_items();
        self.uphold_command(open_items.first().map(|item| &item.id))
    }
}
