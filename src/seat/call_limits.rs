//! What must allow a call before it is made: the run's budget, the agent's quota, and the vendor's share of this machine.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::definition::Seat;
use crate::config::{OnQuota, Settings};
use crate::engine::{Budget, Cause, Event, Fault, Usage};
use crate::store;
use crate::store::{Dirs, Lock};

/// The cool-down after a quota banner that names no reset time.
const GUESSED_COOL_DOWN: SignedDuration = SignedDuration::from_hours(1);
/// How often one turn may wait for a quota. The limit is there so that a run always ends.
const MOST_WAITS: u32 = 3;

pub struct CallLimits {
    dirs: Dirs,
    budget: Budget,
    /// The ledger's usage plus this invocation's. A call counts from the moment at which it starts.
    spent: Cell<Usage>,
    /// With `--now`: cool-downs that were noted before this time are not believed.
    forgets_before: Option<Timestamp>,
}

/// `cooldowns/AGENT.json`, for all runs on this machine.
#[derive(Serialize, Deserialize)]
struct CoolDown {
    noted_at: Timestamp,
    fault: Fault,
}

impl CoolDown {
    fn file(dirs: &Dirs, seat: &Seat) -> PathBuf {
        let name = store::folder_name(&seat.spec.agent, &[&seat.spec.agent]);
        dirs.state.join("cooldowns").join(format!("{name}.json"))
    }

    /// `None` once its time has passed.
    fn of(dirs: &Dirs, seat: &Seat) -> Option<Self> {
        let cool_down: Self = store::read_json(&Self::file(dirs, seat)).ok()??;
        (cool_down.fault.resume_at? > Timestamp::now()).then_some(cool_down)
    }
}

/// The quota fault for which runs on this machine do not call the seat's agent.
pub fn remembered_quota_stop(dirs: &Dirs, seat: &Seat) -> Option<Fault> {
    Some(CoolDown::of(dirs, seat)?.fault)
}

impl CallLimits {
    pub fn new(dirs: Dirs, budget: Budget, spent: Usage, ignores_cool_downs: bool) -> Self {
        Self {
            dirs,
            budget,
            spent: spent.into(),
            forgets_before: ignores_cool_downs.then(Timestamp::now),
        }
    }

    fn cool_down(&self, seat: &Seat) -> Option<Fault> {
        let CoolDown { noted_at, fault } = CoolDown::of(&self.dirs, seat)?;
        let is_believed = self.forgets_before.is_none_or(|time| noted_at > time);
        is_believed.then_some(fault)
    }

    /// Notes a quota fault for other runs, and returns it with a time in any case.
    pub(super) fn remember(&self, seat: &Seat, mut fault: Fault) -> Result<Fault> {
        if fault.resume_at.is_none() {
            fault.resume_at = Some(Timestamp::from_second(
                (Timestamp::now() + GUESSED_COOL_DOWN).as_second(),
            )?);
            fault.message += " (It names no reset time; one hour is a guess.)";
        }
        store::write_json(
            &CoolDown::file(&self.dirs, seat),
            &CoolDown {
                noted_at: Timestamp::now(),
                fault: fault.clone(),
            },
        )?;
        Ok(fault)
    }

    /// The agent has answered, so its quota is back.
    pub(super) fn forget(&self, seat: &Seat) {
        if self.cool_down(seat).is_none() {
            let _ = store::remove_file(&CoolDown::file(&self.dirs, seat));
        }
    }

    pub(super) fn spend(&self, usage: Usage) {
        let mut spent = self.spent.get();
        spent += usage;
        self.spent.set(spent);
    }

    pub(super) fn limits_cost(&self) -> bool {
        self.budget.cost_micros.is_some()
    }

    /// Counts the call. The lock, if there is one, is the vendor's slot, to be held until the call ends.
    pub(super) async fn admit(
        &self,
        seat: &Seat,
        settings: &Settings,
        waits: &mut QuotaWaits<'_>,
    ) -> Result<Result<Option<Lock>, Fault>> {
        loop {
            let slot = self.vendor_slot(seat, settings).await?;
            if let Some(spent) = self.budget.reached(&self.spent.get()) {
                return Ok(Err(Fault::new(Cause::Budget, spent)));
            }
            let Some(fault) = self.cool_down(seat) else {
                self.spend(Usage {
                    calls: 1,
                    ..Usage::default()
                });
                return Ok(Ok(slot));
            };
            drop(slot);
            if !waits.wait_out(&fault).await {
                return Ok(Err(fault));
            }
        }
    }

    async fn vendor_slot(&self, seat: &Seat, settings: &Settings) -> Result<Option<Lock>> {
        let Some(slots) = settings.vendor_jobs else {
            return Ok(None);
        };
        let company = seat.company.name().unwrap_or(&seat.spec.agent);
        let dir = self
            .dirs
            .state
            .join("vendors")
            .join(store::folder_name(company, &[company]));
        // A task cannot wait on several locks, so only the first in line looks for a free slot.
        let _first_in_line = Lock::take(&dir.join("line")).await?;
        loop {
            for slot in 1..=slots.get() {
                if let Some(lock) = Lock::try_take(&dir.join(slot.to_string()))? {
                    return Ok(Some(lock));
                }
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }
}

/// One turn's waits for a quota to reset.
pub(super) struct QuotaWaits<'a> {
    settings: &'a Settings,
    label: &'a str,
    emit: &'a dyn Fn(Event),
    count: u32,
}

impl<'a> QuotaWaits<'a> {
    pub fn new(settings: &'a Settings, label: &'a str, emit: &'a dyn Fn(Event)) -> Self {
        Self {
            settings,
            label,
            emit,
            count: 0,
        }
    }

    /// Waits for the quota to reset if the settings say so, and says whether it did.
    pub async fn wait_out(&mut self, fault: &Fault) -> bool {
        let until = self.retry_time(fault);
        // By the wall clock, which also runs while the machine sleeps.
        let left =
            || Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
        let may_wait =
            self.settings.on_quota == OnQuota::Wait || left() < self.settings.quota_patience.0;
        if self.count == MOST_WAITS || !may_wait {
            return false;
        }
        self.count += 1;
        let countdown = || {
            let seconds = left().as_secs().try_into().unwrap_or_default();
            format!(
                "out of quota; going on in {:#}",
                SignedDuration::from_secs(seconds)
            )
        };
        (self.emit)(Event::TaskStarted {
            label: self.label.into(),
            model: None,
            doing: countdown(),
        });
        while !left().is_zero() {
            tokio::time::sleep(left().min(Duration::from_secs(1))).await;
            (self.emit)(Event::TaskProgress {
                label: self.label.into(),
                model: None,
                doing: Some(countdown()),
                tokens: None,
                bytes: 0,
            });
        }
        (self.emit)(Event::TaskEnded {
            label: self.label.into(),
        });
        true
    }

    /// A reset time in the past was rounded down by the banner, so a short pause takes its place.
    fn retry_time(&self, fault: &Fault) -> Timestamp {
        let now = Timestamp::now();
        if let Some(time) = fault.resume_at
            && time > now
        {
            return time;
        }
        let backoff = &self.settings.agent_retry_backoff_seconds;
        let pause = backoff.first().map_or(Duration::ZERO, |pause| pause.0);
        now + pause.min(Duration::from_secs(60))
    }
}
