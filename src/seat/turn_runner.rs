//! A whole turn: the journal, retries, the model chain, and the recovery of a malformed reply.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::attempt::attempt;
use super::reply::{Asked, Flaw, Reply};
use super::vendor::{CliCall, FIRST_WITH_EVENTS};
use super::{Agent, CallLimits, Seat, endpoint, host, pane, probe};
use crate::config::Settings;
use crate::engine::{Call, Cause, Event, Fault, ItemId, RequirementId, Role, Sha, Usage};
use crate::prompt::{ReplyKind, Strictness};
use crate::store::Journal;
use crate::text::{Secrets, digest, printable};
use crate::{prompt, store};

#[derive(Debug, Clone)]
pub struct Request {
    /// Stands for the request's inputs. While a reply is saved under it, nobody is asked again.
    pub key: String,
    /// What the progress display calls it.
    pub label: String,
    pub kind: ReplyKind,
    pub role: Role,
    pub round: u32,
    pub open_items: Vec<ItemId>,
    /// The other items that a reviewer may object to.
    pub other_items: Vec<ItemId>,
    pub files: Vec<String>,
    pub requirements: Vec<RequirementId>,
    pub prompt: String,
    /// The commit, or the hash of the text, that it is about.
    pub head: Sha,
    /// A debater is given its CLI's web search.
    pub may_search: bool,
    /// Files for the host's folder, by name.
    pub attachments: Vec<(&'static str, String)>,
}

impl Request {
    pub fn new(
        key: String,
        seat: &Seat,
        kind: ReplyKind,
        role: Role,
        round: u32,
        head: Sha,
    ) -> Self {
        let (open_items, files, requirements, prompt, attachments) = Default::default();
        Self {
            key,
            label: seat.name.to_string(),
            kind,
            role,
            round,
            open_items,
            other_items: Vec::new(),
            files,
            requirements,
            prompt,
            head,
            may_search: false,
            attachments,
        }
    }

    fn asked<'a>(&'a self, secrets: &'a Secrets) -> Asked<'a> {
        Asked {
            open_items: &self.open_items,
            other_items: &self.other_items,
            requirements: &self.requirements,
            secrets,
        }
    }

    /// What a seat finds in `request.json`.
    pub(super) fn description(&self) -> Value {
        json!({
            "kind": self.kind, "role": self.role, "round_number": self.round, "open_items": self.open_items,
            "files": self.files, "requirements": self.requirements,
            "schema": self.kind.schema(&self.open_items, Strictness::Lenient),
        })
    }
}

pub struct Turn<R> {
    pub call: Call,
    /// The same for the same reply to the same request, on any machine.
    pub fingerprint: String,
    pub outcome: Result<R, Fault>,
}

impl<R> Turn<R> {
    pub fn map<T>(self, change: impl FnOnce(R) -> T) -> Turn<T> {
        Turn {
            call: self.call,
            fingerprint: self.fingerprint,
            outcome: self.outcome.map(change),
        }
    }
}

/// A reply in the journal.
#[derive(Serialize, Deserialize)]
struct Saved {
    call: Call,
    text: String,
    repaired: Option<String>,
}

/// A request whose reply will be handed in from outside: by the host, or corrected by hand.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedRequest {
    pub run: PathBuf,
    pub key: String,
    pub kind: ReplyKind,
    pub open_items: Vec<ItemId>,
    #[serde(default)]
    pub other_items: Vec<ItemId>,
    pub call: Call,
    #[serde(default)]
    pub role: Option<Role>,
    #[serde(default)]
    pub round: u32,
    #[serde(default)]
    pub head: Sha,
    #[serde(default)]
    pub requirements: Vec<RequirementId>,
}

impl SavedRequest {
    /// The files of a folder for `retry-validate`.
    pub const FILE: &str = "request.json";
    pub const REPLY_FILE: &str = "raw.md";

    pub(super) fn new(journal: &Journal, request: &Request, call: Call) -> Self {
        let Request {
            key,
            kind,
            open_items,
            other_items,
            role,
            round,
            head,
            requirements,
            ..
        } = request.clone();
        Self {
            run: journal.dir().into(),
            key,
            kind,
            open_items,
            other_items,
            call,
            role: Some(role),
            round,
            head,
            requirements,
        }
    }

    pub fn asked<'a>(&'a self, secrets: &'a Secrets) -> Asked<'a> {
        Asked {
            open_items: &self.open_items,
            other_items: &self.other_items,
            requirements: &self.requirements,
            secrets,
        }
    }

    pub fn journal(&self) -> Journal {
        Journal::at(self.run.clone())
    }

    /// Makes `text` the answer that the run collects.
    pub fn submit(&self, text: String) -> Result<()> {
        self.journal().save_turn(
            &self.key,
            &Saved {
                call: self.call.clone(),
                text,
                repaired: None,
            },
        )
    }

    /// What was submitted, and by whom.
    pub fn submitted(&self) -> Result<Option<(Call, String)>> {
        Ok(self
            .journal()
            .turn::<Saved>(&self.key)?
            .map(|saved| (saved.call, saved.text)))
    }
}

/// Where a run's questions are asked.
pub struct TurnRunner {
    pub settings: Rc<Settings>,
    pub secrets: Secrets,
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

/// Ends a run's turns early, giving each agent its time to leave.
#[derive(Clone, Default)]
pub struct CancelToken(tokio::sync::watch::Sender<bool>);

impl CancelToken {
    pub fn give(&self) {
        self.0.send_replace(true);
    }

    pub(super) async fn given(&self) -> Fault {
        let _ = self.0.subscribe().wait_for(|is_given| *is_given).await;
        Fault::new(Cause::Other, "it was cancelled")
    }
}

impl TurnRunner {
    pub async fn ask<R: Reply>(
        &self,
        seat: &Seat,
        request: &Request,
        workdir: &Path,
    ) -> Result<Turn<R>> {
        let mut saved = match self.journal.turn::<Saved>(&request.key)? {
            Some(saved) => saved,
            None if seat.is_host() || self.only_collects => {
                let call = Call {
                    seat: seat.name.clone(),
                    ..Call::default()
                };
                if !self.only_collects {
                    host::ask(&self.journal, request, call.clone(), workdir)?;
                }
                return Ok(Turn {
                    call,
                    fingerprint: request.key.clone(),
                    outcome: Err(Fault::new(Cause::Pending, "")),
                });
            }
            None => match self
                .call(seat, request, workdir, self.settings.timeout.as_limit())
                .await?
            {
                (call, Err(fault)) => {
                    return Ok(Turn {
                        call,
                        fingerprint: request.key.clone(),
                        outcome: Err(fault),
                    });
                }
                (call, Ok(text)) => {
                    let saved = Saved {
                        call,
                        text,
                        repaired: None,
                    };
                    self.journal.save_turn(&request.key, &saved)?;
                    saved
                }
            },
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
                return Ok(Turn {
                    call: Call {
                        usage: Usage::default(),
                        ..saved.call
                    },
                    fingerprint: request.key.clone(),
                    outcome: Err(fault),
                });
            }
            Err(flaw) => Err(self.set_aside(request, &saved, flaw)?),
        };
        Ok(Turn {
            fingerprint: digest(&[&request.key, &saved.text]),
            call: saved.call,
            outcome,
        })
    }

    /// One turn that may only reshape the reply. The result is checked against the original.
    async fn repair<R: Reply>(
        &self,
        seat: &Seat,
        request: &Request,
        saved: &mut Saved,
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
            if let Some(fault) = outcome.as_ref().err().filter(|fault| is_pause(fault)) {
                return self
                    .journal
                    .save_turn(&request.key, saved)
                    .map(|()| Err(Flaw::Declined(fault.clone())));
            }
            saved.repaired = Some(outcome.unwrap_or_default());
            self.journal.save_turn(&request.key, saved)?;
        }
        Ok(
            match R::parse(
                saved.repaired.as_deref().unwrap_or_default(),
                request.asked(&self.secrets),
            ) {
                Ok(reply) => reply
                    .check_against(&saved.text)
                    .map(|()| reply)
                    .map_err(|liberty| {
                        Flaw::Misshapen(format!("{problem}, and the repair {liberty}"))
                    }),
                Err(_) => Err(Flaw::Misshapen(format!("{problem}, and the repair failed"))),
            },
        )
    }

    /// Takes an unusable reply out of the journal, so that the next run asks again.
    fn set_aside(&self, request: &Request, saved: &Saved, flaw: Flaw) -> Result<Fault> {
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
                let shown = shell_words::quote(&dir.to_string_lossy()).into_owned();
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
    async fn call(
        &self,
        seat: &Seat,
        request: &Request,
        workdir: &Path,
        timeout: Duration,
    ) -> Result<(Call, Result<String, Fault>)> {
        let seat = &with_terminal_if_needed(seat).await;
        let models = seat.models();
        let empty_dir = tempfile::tempdir()?;
        let mut call = Call {
            seat: seat.name.clone(),
            ..Call::default()
        };
        let (mut position, mut retries, mut waits) = (0, 0, 0);
        loop {
            let slot = match self.admit(seat, &request.label, &mut waits).await? {
                Ok(slot) => slot,
                Err(fault) => return Ok((call, Err(fault))),
            };
            let (model, scratch) = (
                &models[position],
                self.new_folder(&format!(
                    "round-{}-{}-{:?}",
                    request.round, request.label, request.role
                ))?,
            );
            let job = CliCall {
                seat,
                model,
                request,
                workdir,
                scratch: &scratch,
                empty_dir: empty_dir.path(),
                timeout,
                unrestricted: self.settings.dangerous_agent_permissions,
            };
            (self.emit)(Event::TaskStarted {
                label: request.label.clone(),
                model: model.model.clone(),
                doing: if (request.role, request.round) == (Role::Coder, 0) {
                    "coding".into()
                } else {
                    request.role.to_string()
                },
            });
            let attempt = match request.role {
                _ if seat.is_endpoint() => endpoint::attempt(self, &job).await,
                Role::Reviewer if self.reviews_in_panes => {
                    Box::pin(pane::reviewer::attempt(self, &job)).await
                }
                _ => attempt(self, &job).await,
            };
            (self.emit)(Event::TaskEnded {
                label: request.label.clone(),
            });
            let attempt = attempt?;
            drop(slot);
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
            call.usage += attempt.usage;
            call.model = attempt.model.or(model.model.clone()).map(|name| {
                model.effort.iter().fold(printable(&name), |name, effort| {
                    format!("{name} ({effort})")
                })
            });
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
            } else if let Some(next) = models
                .get(position + 1)
                .filter(|_| matches!(fault.cause, Cause::Transient | Cause::Quota))
            {
                position += 1;
                (self.emit)(Event::Fallback {
                    seat: seat.name.clone(),
                    possible: true,
                    text: format!("{model} failed ({}); trying {next}", fault.cause),
                });
            } else if fault.cause == Cause::Quota {
                let fault = self.call_limits.remember(seat, fault)?;
                if !self.wait_out(&fault, &request.label, &mut waits).await {
                    return Ok((call, Err(fault)));
                }
                position = 0;
            } else {
                return Ok((call, Err(fault)));
            }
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

/// An old agy needs a PTY, and only its version tells.
async fn with_terminal_if_needed(seat: &Seat) -> Seat {
    let mut seat = seat.clone();
    if seat.agent == Agent::Antigravity && seat.settings.pty.is_none() {
        seat.settings.pty = probe::version(&seat)
            .await
            .map(|version| probe::is_older(&version, FIRST_WITH_EVENTS));
    }
    seat
}
