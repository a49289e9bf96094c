//! A whole turn: the journal, retries, the model chain, and the recovery of a malformed reply.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

use super::attempt::{Attempt, AttemptContext};
use super::call_limits::{CallLimits, QuotaWaits};
use super::cancel::CancelToken;
use super::definition::Seat;
use super::fork_variables::Inheritance;
use super::reply::{Flaw, Reply};
use super::request::{Request, SavedReply, SavedRequest};
use super::vendor::{CliCall, ProjectFiles};
use super::{endpoint, headless, host, pane, probe};
use crate::config::{ModelChoice, Settings};
use crate::engine::{Call, Cause, Event, Fault, Role, Usage};
use crate::git::Checkout;
use crate::process::environment::is_named_by;
use crate::store::Journal;
use crate::text::{Secrets, digest, printable, shell_quote};
use crate::{prompt, store};

/// What a CLI's shell tool is given beyond the test ceiling, so that `run-tests` can report its own timeout.
const COMMAND_MARGIN: Duration = Duration::from_secs(60);

pub struct Turn<R> {
    pub call: Call,
    /// The same for the same reply to the same request, on any machine.
    pub fingerprint: String,
    pub outcome: Result<R, Fault>,
}

impl<R> Turn<R> {
    fn without_reply(request: &Request, call: Call, fault: Fault) -> Self {
        Self {
            call,
            fingerprint: request.key.clone(),
            outcome: Err(fault),
        }
    }

    pub fn map<T>(self, change: impl FnOnce(R) -> T) -> Turn<T> {
        Turn {
            call: self.call,
            fingerprint: self.fingerprint,
            outcome: self.outcome.map(change),
        }
    }
}

/// Asks the seats of one run.
pub struct TurnRunner {
    pub settings: Rc<Settings>,
    pub secrets: Secrets,
    pub inheritance: Cell<Inheritance>,
    pub project: ProjectFiles,
    pub journal: Journal,
    pub emit: Rc<dyn Fn(Event)>,
    /// Each call gets a numbered folder here, with its prompt and output.
    pub logs: PathBuf,
    pub repairer: Option<Seat>,
    pub folders_made: Cell<u32>,
    /// Only replies that were handed in are wanted; nobody is asked.
    pub only_collects: bool,
    pub call_limits: CallLimits,
    pub reviews_in_panes: bool,
    pub cancel_token: CancelToken,
}

impl TurnRunner {
    pub async fn ask<R: Reply>(
        &self,
        seat: &Seat,
        request: &Request,
        workdir: &Path,
    ) -> Result<Turn<R>> {
        let mut saved = match self.journal.turn::<SavedReply>(&request.key)? {
            Some(saved) => saved,
            None if seat.is_host() || self.only_collects => {
                let call = Call {
                    seat: seat.name.clone(),
                    ..Call::default()
                };
                if !self.only_collects {
                    host::ask(&self.journal, request, call.clone(), workdir)?;
                }
                let pending = Fault::new(Cause::Pending, "");
                return Ok(Turn::without_reply(request, call, pending));
            }
            None => {
                let timeout = self.settings.timeout.as_limit();
                let (call, outcome) = self.call(seat, request, workdir, timeout).await?;
                let text = match outcome {
                    Ok(text) => text,
                    Err(fault) => return Ok(Turn::without_reply(request, call, fault)),
                };
                let saved = SavedReply {
                    call,
                    text,
                    repaired: None,
                };
                self.journal.save_turn(&request.key, &saved)?;
                saved
            }
        };
        let reading = match R::parse(&saved.text, request.asked(&self.secrets)) {
            Err(Flaw::Misshapen(problem)) if !self.repairer.as_ref().unwrap_or(seat).is_host() => {
                self.repair::<R>(seat, request, &mut saved, &problem)
                    .await?
            }
            reading => reading,
        };
        let outcome = match reading {
            Ok(reply) => Ok(reply),
            // The reply stays in the journal, to be repaired after the pause.
            Err(Flaw::Declined(fault)) if is_pause(&fault) && saved.repaired.is_none() => {
                let call = Call {
                    usage: Usage::default(),
                    ..saved.call
                };
                return Ok(Turn::without_reply(request, call, fault));
            }
            Err(flaw) => Err(self.set_aside(request, &saved, flaw)?),
        };
        Ok(Turn {
            fingerprint: digest(&[&request.key, &saved.text]),
            call: saved.call,
            outcome,
        })
    }

    /// What the replies that are saved under these keys cost.
    pub fn saved_usage(&self, keys: &[String]) -> Result<Usage> {
        let mut usage = Usage::default();
        for key in keys {
            if let Some(saved) = self.journal.turn::<SavedReply>(key)? {
                usage += saved.call.usage;
            }
        }
        Ok(usage)
    }

    /// One turn that may only reshape the reply. The result is checked against the original.
    async fn repair<R: Reply>(
        &self,
        seat: &Seat,
        request: &Request,
        saved: &mut SavedReply,
        problem: &str,
    ) -> Result<Result<R, Flaw>> {
        if saved.repaired.is_none() {
            (self.emit)(Event::Note(format!(
                "{}'s reply is malformed ({problem}); asking for a repair",
                seat.name
            )));
            let mut repairer = self.repairer.as_ref().unwrap_or(seat).clone();
            repairer.spec.choice.model = self
                .settings
                .repair_model
                .clone()
                .or(repairer.spec.choice.model);
            let repair = Request {
                role: Role::Repair,
                files: Vec::new(),
                prompt: prompt::repair(request.kind, &self.secrets.scrub(&saved.text), problem)?,
                ..request.clone()
            };
            let empty = tempfile::tempdir()?;
            let (call, outcome) = self
                .call(
                    &repairer,
                    &repair,
                    empty.path(),
                    self.settings.repair_timeout.as_limit(),
                )
                .await?;
            saved.call.usage += call.usage;
            if let Err(fault) = &outcome
                && is_pause(fault)
            {
                self.journal.save_turn(&request.key, saved)?;
                return Ok(Err(Flaw::Declined(fault.clone())));
            }
            saved.repaired = Some(outcome.unwrap_or_default());
            self.journal.save_turn(&request.key, saved)?;
        }
        let repaired = saved.repaired.as_deref().unwrap_or_default();
        let refused = |why: &str| Flaw::Misshapen(format!("{problem}, and the repair {why}"));
        let Ok(reply) = R::parse(repaired, request.asked(&self.secrets)) else {
            return Ok(Err(refused("failed")));
        };
        Ok(match reply.check_against(&saved.text) {
            Ok(()) => Ok(reply),
            Err(change) => Err(refused(change)),
        })
    }

    /// Takes an unusable reply out of the journal, so that the next run asks again.
    fn set_aside(&self, request: &Request, saved: &SavedReply, flaw: Flaw) -> Result<Fault> {
        let fault = match flaw {
            Flaw::Declined(fault) => fault,
            Flaw::Misshapen(_) | Flaw::CutOff => {
                let dir = self.journal.repairs().join(&request.key);
                store::write_atomically(
                    &dir.join(SavedRequest::REPLY_FILE),
                    saved.text.as_bytes(),
                )?;
                store::write_json(
                    &dir.join(SavedRequest::FILE),
                    &SavedRequest::new(&self.journal, request, saved.call.clone()),
                )?;
                let shown = shell_quote(&dir.to_string_lossy());
                (self.emit)(Event::Note(format!(
                    "to use {}'s reply, correct raw.md in that folder and run: agent-loop retry-validate --repair-dir {shown}",
                    saved.call.seat
                )));
                Fault::new(Cause::Malformed, flaw.to_string())
            }
        };
        self.journal.forget_turn(&request.key)?;
        Ok(fault)
    }

    /// Calls the CLI until it answers or fails for good. The retries are shared by the whole model
    /// chain, so there are at most `models + retries` calls.
    pub async fn call(
        &self,
        seat: &Seat,
        request: &Request,
        workdir: &Path,
        timeout: Duration,
    ) -> Result<(Call, Result<String, Fault>)> {
        let seat = &with_terminal_if_needed(seat).await;
        let models = seat.models();
        let empty_dir = tempfile::tempdir()?;
        let private_dir = store::private_temporary_dir()?;
        let inherited = self.inheritance.get().patterns(seat, &self.settings);
        let mut call = Call {
            seat: seat.name.clone(),
            ..Call::default()
        };
        let mut position = 0;
        let mut retries = 0;
        let mut waits = QuotaWaits::new(&self.settings, &request.label, &*self.emit);
        loop {
            let slot = match self
                .call_limits
                .admit(seat, &self.settings, &mut waits)
                .await?
            {
                Ok(slot) => slot,
                Err(fault) => return Ok((call, Err(fault))),
            };
            let model = &models[position];
            let folder_name = format!(
                "round-{}-{}-{:?}",
                request.round, request.label, request.role
            );
            let scratch = self.new_folder(&folder_name)?;
            let cli_call = CliCall {
                settings: &seat.settings,
                model,
                request,
                workdir,
                scratch: &scratch,
                empty_dir: empty_dir.path(),
                private_dir: private_dir.path(),
                project: &self.project,
                may_inherit: &|name| is_named_by(&inherited, name),
                timeout,
                command_limit: self.settings.test_ceiling() + COMMAND_MARGIN,
                unrestricted: self.settings.dangerous_agent_permissions,
            };
            let attempt = self.attempt(seat, cli_call).await?;
            drop(slot);
            self.charge(seat, &attempt);
            call.usage += attempt.usage;
            call.model = model_label(attempt.model, model);
            let fault = match attempt.outcome {
                Ok(text) => {
                    // A log that cannot be written is no reason to lose the reply.
                    let _ = store::write(&scratch.join("reply.md"), self.secrets.scrub(&text));
                    self.call_limits.forget(seat);
                    return Ok((call, Ok(text)));
                }
                Err(fault) => Fault {
                    message: self.secrets.scrub(&fault.message),
                    ..fault
                },
            };
            if fault.cause == Cause::Transient && retries < self.settings.agent_max_retries as usize
            {
                let pauses = &self.settings.agent_retry_backoff_seconds;
                let wait = pauses
                    .get(retries)
                    .or(pauses.last())
                    .map_or(Duration::ZERO, |pause| pause.0);
                retries += 1;
                (self.emit)(Event::Retry {
                    seat: seat.name.clone(),
                    fault,
                    wait,
                });
                tokio::time::sleep(wait).await;
            } else if matches!(fault.cause, Cause::Transient | Cause::Quota)
                && let Some(next) = models.get(position + 1)
            {
                position += 1;
                (self.emit)(Event::Fallback {
                    seat: seat.name.clone(),
                    possible: true,
                    text: format!("{model} failed ({}); trying {next}", fault.cause),
                });
            } else if fault.cause == Cause::Quota {
                let fault = self.call_limits.remember(seat, fault)?;
                if !waits.wait_out(&fault).await {
                    return Ok((call, Err(fault)));
                }
                position = 0;
            } else {
                return Ok((call, Err(fault)));
            }
        }
    }

    /// One try, in the way that suits the seat.
    async fn attempt(&self, seat: &Seat, call: CliCall<'_>) -> Result<Attempt> {
        let request = call.request;
        let hidden = seat.hidden_files();
        if call.writes() && !hidden.is_empty() {
            Checkout::at(call.workdir)
                .set_hidden_edits_aside(&hidden)
                .await?;
        }
        let doing = if request.role == Role::Coder && request.round == 0 {
            "coding".into()
        } else {
            request.role.to_string()
        };
        (self.emit)(Event::TaskStarted {
            label: request.label.clone(),
            model: call.model.model.clone(),
            doing,
        });
        let context = AttemptContext {
            seat,
            call,
            settings: &self.settings,
            secrets: &self.secrets,
            journal: &self.journal,
            emit: &*self.emit,
            cancel_token: &self.cancel_token,
            invocation_id: self.logs.file_name().unwrap_or_default(),
        };
        let attempt = if seat.is_endpoint() {
            endpoint::attempt(&context).await
        } else if request.role == Role::Reviewer && self.reviews_in_panes {
            Box::pin(pane::reviewer::attempt(&context)).await
        } else {
            headless::attempt(&context).await
        };
        (self.emit)(Event::TaskEnded {
            label: request.label.clone(),
        });
        attempt
    }

    /// Adds an attempt's usage to the budget. The call itself was counted when it was admitted.
    fn charge(&self, seat: &Seat, attempt: &Attempt) {
        self.call_limits.spend(Usage {
            calls: 0,
            ..attempt.usage
        });
        if self.call_limits.limits_cost()
            && attempt.outcome.is_ok()
            && attempt.usage.cost_micros.is_none()
        {
            (self.emit)(Event::Note(format!(
                "{} reports no cost, so --max-cost cannot count it; --max-tokens can",
                seat.name
            )));
        }
    }

    /// A new folder under the logs, numbered in the order of creation.
    pub fn new_folder(&self, name: &str) -> Result<PathBuf> {
        self.folders_made.set(self.folders_made.get() + 1);
        let folder = self.logs.join(format!(
            "{:02}-{}",
            self.folders_made.get(),
            store::slug(name)
        ));
        store::create_dir(&folder)?;
        // The user may have put the logs inside the tree that is under review.
        store::write(&self.logs.join(".gitignore"), "*\n")?;
        Ok(folder)
    }
}

fn is_pause(fault: &Fault) -> bool {
    fault.cause == Cause::Budget || (fault.cause == Cause::Quota && fault.resume_at.is_some())
}

/// `MODEL (EFFORT)`. The model that the seat reported is preferred to the model that was asked for.
fn model_label(reported: Option<String>, asked: &ModelChoice) -> Option<String> {
    let name = printable(reported.as_ref().or(asked.model.as_ref())?);
    Some(match &asked.effort {
        Some(effort) => format!("{name} ({effort})"),
        None => name,
    })
}

/// Old versions of some CLIs need a terminal, and only the version tells.
async fn with_terminal_if_needed(seat: &Seat) -> Seat {
    let mut seat = seat.clone();
    if seat.settings.pty.is_none()
        && let Some(vendor) = seat.vendor()
        && let Some(first_with_events) = vendor.first_version_with_events
        && let Some(version) = probe::version(&seat).await
    {
        seat.settings.pty = Some(probe::is_older(&version, first_with_events));
    }
    seat
}
