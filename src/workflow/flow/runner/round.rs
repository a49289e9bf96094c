//! A flow's round: the implementer's answers go into the ledger, and the driver has the snapshot reviewed.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Runner;
use crate::engine::flow::{Blocker, Conclusion, Flow, FlowRound, Phase, Reason, Trigger};
use crate::engine::{
    Call, Cause, Choice, Commits, Entry, Event, FailedTurn, Fault, Fix, ItemId, Merges, Mode,
    RecordId, Response, Role,
};
use crate::error::FailureKind;
use crate::prompt::memory::Refresh;
use crate::report::{Commands, Ending, Outcome, StopReason};
use crate::seat::{CancelToken, pane};
use crate::text::clip;
use crate::workflow::env::command::{CommandEnv, Intent};
use crate::workflow::explain;
use crate::workflow::flow::stored::StoredFlow;
use crate::workflow::run::Run;
use crate::workflow::run::options::RunOptions;
use crate::workflow::session::Session;
use crate::workflow::targets::{FlowRef, TargetName};
use crate::workflow::turn::context::TaskResult;
use crate::workflow::turn::judging;
use crate::{prompt, store};

/// How long a cancelled review has to end by itself, before all that it started is killed.
const GRACE: Duration = Duration::from_secs(3);
/// `decide` holds the run's lock for a moment, so a round tries this often to take the lock.
const LOCK_TRIES: usize = 100;

/// Whether the flow still waits for this attempt at the round.
fn is_wanted(flow: &Flow, turn: Option<(u32, u32)>) -> bool {
    flow.turn() == turn && matches!(flow.phase(), Phase::Spawning | Phase::Reviewing)
}

impl Runner {
    pub(super) async fn review(&self) -> Result<()> {
        let stored = &self.stored;
        let read_to = self.listener.position();
        if stored.get().phase() == Phase::Spawning {
            stored.update(|flow| flow.bookmarks.markers_from = read_to)?;
        }
        let turn = stored.get().turn();
        let cancel_token = CancelToken::default();
        let mut work = Box::pin(self.run_round(cancel_token.clone()));
        let result = loop {
            tokio::select! {
                result = &mut work => break result,
                () = stored.changed() => if !is_wanted(&stored.get(), turn) {
                    cancel_token.give();
                    let _ = tokio::time::timeout(GRACE, work).await;
                    return Ok(());
                },
            }
        };
        drop(work);
        let conclusion = result.unwrap_or_else(|error| {
            let failure = explain(&error);
            let detail = crate::process::environment::secrets()
                .scrub(&format!("{} ({})", failure.message, failure.hint));
            Conclusion::Failed(Blocker::new(Reason::Unavailable, detail))
        });
        let decisions = self.decisions().unwrap_or_default();
        stored.update(|flow| {
            if !is_wanted(flow, turn) {
                return;
            }
            let number = flow.rounds.len();
            flow.rounds[number - 1].findings_path = match conclusion {
                Conclusion::Reached { .. } => Some(self.artifact(number, "review")),
                _ => None,
            };
            flow.bookmarks.decisions = decisions;
            flow.conclude(conclusion, Timestamp::now());
        })
    }

    pub(super) fn artifact(&self, round: usize, kind: &str) -> std::path::PathBuf {
        self.stored
            .journal()
            .dir()
            .join(format!("round-{round}-{kind}.md"))
    }

    async fn run_round(&self, cancel_token: CancelToken) -> Result<Conclusion> {
        let flow = self.stored.get();
        let round = flow.rounds.last().context("the flow has no round")?;
        let env = CommandEnv {
            cancel_token,
            // Whoever presses the button may know that the quota is back.
            ignores_cool_downs: round.triggered_by == Trigger::Button,
            ..self
                .env
                .command_env(&flow.cwd, observer(self.stored.clone(), flow.turn()))?
        };
        let target = TargetName::Flow(FlowRef {
            id: flow.id.clone(),
            snapshot: round.snapshot.clone(),
        });
        let session = open_when_unlocked(env, &target).await?;
        let commands = Commands::all(&session.common().loop_command);
        let default_rounds = target.default_rounds();
        let options = RunOptions {
            mode: Mode::Relay,
            default_rounds,
            is_step: false,
            merges: false,
            is_fresh: false,
            picks: false,
            refresh: Refresh::Nothing,
            commands,
        };
        let mut run = Run::new(session, options).await?;
        if flow.phase() == Phase::Spawning {
            self.take_answers(&mut run, &flow, round).await?;
        }
        let snapshot = run.session().head().clone();
        let read_to = self.listener.position();
        self.stored.update(|live| {
            if !is_wanted(live, flow.turn()) {
                return;
            }
            if live.phase() == Phase::Spawning {
                live.review(snapshot, read_to);
            } else if let Some(round) = live.rounds.last_mut() {
                // `clean` may have removed the round's first snapshot from the mirror, so that a new one was taken.
                round.snapshot = Some(snapshot);
            }
        })?;

        let ending = run.drive().await?;
        let outcome = run.finish(&ending).await;
        let head_status = run.head_status();
        let words = why_it_stopped(&outcome);
        let conclusion = match &ending {
            Ending::Stop(stop) => Conclusion::of(stop, &head_status, words),
            _ => Conclusion::Failed(Blocker::new(Reason::Unavailable, words)),
        };
        if let Conclusion::Reached { verdict, .. } = conclusion {
            let mut unread: Vec<String> = outcome.excluded_files.into_iter().collect();
            if let Some(repository) = &run.session().common().repository {
                unread.extend(repository.nested_repositories().await?);
            }
            let text = prompt::flow::review(verdict, &head_status, &unread)?;
            store::write_atomically(&self.artifact(flow.rounds.len(), "review"), text.as_bytes())?;
        }
        Ok(conclusion)
    }

    /// Records the implementer's turn, which opens the ledger's next round. A round that nobody has reviewed is
    /// used again, unless there are new answers.
    async fn take_answers(&self, run: &mut Run, flow: &Flow, round: &FlowRound) -> Result<()> {
        let Some(last) = run.session().state().rounds.last() else {
            return Ok(());
        };
        let from = last.subject.head.clone();
        let to = run.session().head().clone();
        let so_far = &self.listener.so_far;
        let answers_from = flow.bookmarks.answers_from;
        let secrets = run.session().secrets();
        let head_status = run.head_status();
        let relayed: Vec<ItemId> = head_status
            .items_to_fix()
            .iter()
            .map(|item| item.id.clone())
            .collect();
        let said: Vec<String> = so_far
            .answers(answers_from)
            .map(|text| secrets.scrub(text))
            .collect();
        let usage = if self.listener.position() > answers_from {
            so_far.spent(answers_from)
        } else {
            Default::default()
        };
        let summary = round.summary().cloned().unwrap_or_default();
        let response = Response {
            merges: Merges::new(),
            call: Call {
                seat: self.name.clone(),
                model: so_far.model.clone(),
                usage,
                agent_id: None,
            },
            summary,
            answers: pane::answers(said.iter().map(String::as_str), &relayed),
            requirement_answers: Vec::new(),
        };
        let id = RecordId::of(&[
            flow.id.as_str(),
            &crate::engine::id_text::of_flow_turn(flow.turn()),
        ]);
        if run.session().state().contains(&id)
            || (!last.is_reviewed() && response.answers.is_empty())
        {
            return Ok(());
        }
        let is_stall = last.is_reviewed()
            && from == to
            && round.triggered_by == Trigger::Marker
            && !relayed.is_empty()
            && !head_status.is_rebuttal(&response);
        if flow.bookmarks.extension > 0 {
            run.decide(Choice::Extend(flow.bookmarks.extension), "")
                .await?;
        }
        if is_stall {
            let fault = Fault::new(Cause::NoProgress, clip(&response.summary, 500));
            let entry = Entry::FailedTurn(FailedTurn {
                call: response.call,
                fault,
            });
            return run.record(TaskResult::new(id, entry, Vec::new())).await;
        }
        let mut fix = Fix {
            response,
            ..Fix::default()
        };
        if from != to && run.session().common().mirror.has(&from).await? {
            let commits = Commits {
                from,
                to: to.clone(),
            };
            fix.reversal = judging::reversal(&run.task_context().await?, &commits, &fix).await?;
            fix.commits = Some(commits);
        }
        run.record_landed_fix(id, to, fix).await
    }
}

/// A quota stop's own message says to run again, which nobody has to in a flow.
fn why_it_stopped(outcome: &Outcome) -> String {
    let refusal = outcome.failures.iter().rfind(|it| it.cause == Cause::Quota);
    match (refusal, &outcome.hint) {
        (Some(refusal), _) if outcome.stop_reason == Some(StopReason::Quota) => {
            format!(
                "{}, the reviewer, is out of quota: {}",
                refusal.agent, refusal.message
            )
        }
        (_, Some(hint)) => format!("{} ({hint})", outcome.message),
        (_, None) => outcome.message.clone(),
    }
}

async fn open_when_unlocked(env: CommandEnv, target: &TargetName) -> Result<Session> {
    for _ in 0..LOCK_TRIES {
        match Session::open(env.clone(), target, Intent::Write).await {
            Err(error) if explain(&error).kind == FailureKind::Locked => {
                tokio::time::sleep(Duration::from_millis(100)).await
            }
            result => return result,
        }
    }
    Session::open(env, target, Intent::Write).await
}

/// Returns an event sink that saves in the flow where its reviewer runs, and what question the reviewer is waiting
/// on.
fn observer(stored: Rc<StoredFlow>, turn: Option<(u32, u32)>) -> Rc<dyn Fn(Event)> {
    Rc::new(move |event| {
        if !matches!(event, Event::Seated(Role::Reviewer, _) | Event::Asking(_)) {
            return;
        }
        // These notes decide nothing, so a failure to save them is ignored.
        let _ = stored.update(|flow| {
            if is_wanted(flow, turn) {
                note_event(flow, event);
            }
        });
    })
}

fn note_event(flow: &mut Flow, event: Event) {
    match event {
        Event::Seated(_, seating) => {
            if let Some(round) = flow.rounds.last_mut() {
                round.reviewer_pid = seating.pid;
                round.session_id = seating.session;
                round.reviewer_path = seating.transcript;
                round.reviewer_pane = seating.pane;
            }
        }
        Event::Asking(question) => {
            flow.note(question.map(|text| Blocker::new(Reason::ReviewerAsks, text)));
        }
        _ => {}
    }
}
