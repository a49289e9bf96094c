//! A whole turn: the journal, retries, the model chain, and the recovery of a malformed reply.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::attempt::attempt;
use super::dialect::{FIRST_WITH_EVENTS, Job};
use super::reply::{Flaw, Reply};
use super::{Agent, Seat, probe};
use crate::config::Settings;
use crate::engine::{Call, Cause, Event, Fault, ItemId, Role};
use crate::prompt::{self, ReplyKind};
use crate::store::{self, Journal};
use crate::text::{Secrets, digest, printable};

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
    pub files: Vec<String>,
    pub prompt: String,
}

pub struct Turn<R> {
    pub call: Call,
    /// The same for the same reply to the same request, on any machine.
    pub fingerprint: String,
    pub outcome: Result<R, Fault>,
}

/// A reply in the journal.
#[derive(Serialize, Deserialize)]
struct Saved {
    call: Call,
    text: String,
    repaired: Option<String>,
}

/// Describes the `raw.md` beside it, for `retry-validate`.
#[derive(Serialize, Deserialize)]
pub struct SavedRepair {
    pub run: PathBuf,
    key: String,
    pub kind: ReplyKind,
    pub open_items: Vec<ItemId>,
    pub call: Call,
}

impl SavedRepair {
    pub const FILE: &str = "request.json";
    pub const REPLY_FILE: &str = "raw.md";

    /// Makes `text` the answer that the next run collects.
    pub fn submit(&self, text: String) -> Result<()> {
        Journal::at(self.run.clone()).save_turn(&self.key, &Saved { call: self.call.clone(), text, repaired: None })
    }
}

/// Where a run's questions are asked.
pub struct Desk {
    pub settings: Rc<Settings>,
    pub secrets: Secrets,
    pub journal: Journal,
    pub emit: Rc<dyn Fn(Event)>,
    /// Each call gets a numbered folder here, with its prompt and output.
    pub logs: PathBuf,
    pub repairer: Option<Seat>,
    pub folders_made: Cell<u32>,
}

impl Desk {
    pub async fn ask<R: Reply>(&self, seat: &Seat, request: &Request, workdir: &Path) -> Result<Turn<R>> {
        let mut saved = match self.journal.turn::<Saved>(&request.key)? {
            Some(saved) => saved,
            None => match self.call(seat, request, workdir, self.settings.timeout.as_limit()).await? {
                (call, Err(fault)) => return Ok(Turn { call, fingerprint: request.key.clone(), outcome: Err(fault) }),
                (call, Ok(text)) => {
                    let saved = Saved { call, text, repaired: None };
                    self.journal.save_turn(&request.key, &saved)?;
                    saved
                }
            },
        };
        let reading = match R::parse(&saved.text, &request.open_items, &self.secrets) {
            Err(Flaw::Misshapen(problem)) => self.repair::<R>(seat, request, &mut saved, &problem).await?,
            reading => reading,
        };
        let outcome = match reading {
            Ok(reply) => Ok(reply),
            Err(flaw) => Err(self.set_aside(request, &saved, flaw)?),
        };
        Ok(Turn { fingerprint: digest(&[&request.key, &saved.text]), call: saved.call, outcome })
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
            (self.emit)(Event::Note(format!("{}'s reply is malformed ({problem}); asking for a repair", seat.name)));
            let mut repairer = self.repairer.as_ref().unwrap_or(seat).clone();
            repairer.spec.choice.model = self.settings.repair_model.clone().or(repairer.spec.choice.model);
            let repair = Request {
                role: Role::Repair,
                files: Vec::new(),
                prompt: prompt::repair(request.kind, &self.secrets.scrub(&saved.text), problem)?,
                ..request.clone()
            };
            let empty = tempfile::tempdir()?;
            let (call, outcome) =
                self.call(&repairer, &repair, empty.path(), self.settings.repair_timeout.as_limit()).await?;
            saved.call.usage += call.usage;
            saved.repaired = Some(outcome.unwrap_or_default());
            self.journal.save_turn(&request.key, saved)?;
        }
        Ok(match R::parse(saved.repaired.as_deref().unwrap_or_default(), &request.open_items, &self.secrets) {
            Ok(reply) => reply
                .check_against(&saved.text)
                .map(|()| reply)
                .map_err(|liberty| Flaw::Misshapen(format!("{problem}, and the repair {liberty}"))),
            Err(_) => Err(Flaw::Misshapen(format!("{problem}, and the repair failed"))),
        })
    }

    /// Takes an unusable reply out of the journal, so that the next run asks again.
    fn set_aside(&self, request: &Request, saved: &Saved, flaw: Flaw) -> Result<Fault> {
        let fault = match flaw {
            Flaw::Declined(fault) => fault,
            Flaw::Misshapen(_) | Flaw::CutOff => {
                let dir = self.journal.repairs().join(&request.key);
                let (run, key, open_items) =
                    (self.journal.dir().into(), request.key.clone(), request.open_items.clone());
                store::write_atomically(&dir.join(SavedRepair::REPLY_FILE), saved.text.as_bytes())?;
                store::write_json(
                    &dir.join(SavedRepair::FILE),
                    &SavedRepair { run, key, kind: request.kind, open_items, call: saved.call.clone() },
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
        let mut call = Call { seat: seat.name.clone(), ..Call::default() };
        let (mut position, mut retries) = (0, 0);
        loop {
            let (model, scratch) = (
                &models[position],
                self.new_folder(&format!("round-{}-{}-{:?}", request.round, request.label, request.role))?,
            );
            let job = Job {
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
                doing: request.role.to_string(),
            });
            let attempt = attempt(self, &job).await;
            (self.emit)(Event::TaskEnded { label: request.label.clone() });
            let attempt = attempt?;
            call.usage += attempt.usage;
            call.model = attempt
                .model
                .or(model.model.clone())
                .map(|name| model.effort.iter().fold(printable(&name), |name, effort| format!("{name} ({effort})")));
            let fault = match attempt.outcome {
                Ok(text) => {
                    // A log that cannot be written is no reason to lose the reply.
                    let _ = store::write(&scratch.join("reply.md"), self.secrets.scrub(&text));
                    return Ok((call, Ok(text)));
                }
                Err(fault) => Fault { message: self.secrets.scrub(&fault.message), ..fault },
            };
            if fault.cause == Cause::Transient && retries < self.settings.agent_max_retries as usize {
                let pauses = &self.settings.agent_retry_backoff_seconds;
                let wait = pauses.get(retries).or(pauses.last()).map_or(Duration::ZERO, |pause| pause.0);
                retries += 1;
                (self.emit)(Event::Retry { seat: seat.name.clone(), fault, wait });
                tokio::time::sleep(wait).await;
            } else if let Some(next) =
                models.get(position + 1).filter(|_| matches!(fault.cause, Cause::Transient | Cause::Quota))
            {
                position += 1;
                (self.emit)(Event::Fallback {
                    seat: seat.name.clone(),
                    possible: true,
                    text: format!("{model} failed ({}); trying {next}", fault.cause),
                });
            } else {
                return Ok((call, Err(fault)));
            }
        }
    }

    /// A new folder under the logs, numbered in the order of creation.
    pub fn new_folder(&self, name: &str) -> Result<PathBuf> {
        self.folders_made.set(self.folders_made.get() + 1);
        let folder = self.logs.join(format!("{:02}-{}", self.folders_made.get(), store::slug(name)));
        store::create_dir(&folder)?;
        // The user may have put the logs inside the tree that is under review.
        store::write(&self.logs.join(".gitignore"), "*\n")?;
        Ok(folder)
    }
}

/// An old agy needs a PTY, and only its version tells.
async fn with_terminal_if_needed(seat: &Seat) -> Seat {
    let mut seat = seat.clone();
    if seat.agent == Agent::Antigravity && seat.settings.pty.is_none() {
        seat.settings.pty = probe::version(&seat).await.map(|version| probe::is_older(&version, FIRST_WITH_EVENTS));
    }
    seat
}
