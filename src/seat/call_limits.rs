//! What must allow a call before it is made: the run's budget, the agent's quota, and the vendor's share of this machine.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Seat, TurnRunner};
use crate::config::OnQuota;
use crate::engine::{Budget, Cause, Event, Fault, Usage};
use crate::store;
use crate::store::{Dirs, Lock};

/// For a banner that names no time.
const GUESS: SignedDuration = SignedDuration::from_hours(1);
/// In one turn, so that a run always ends.
const MOST_WAITS: u32 = 3;

pub struct CallLimits {
    dirs: Dirs,
    budget: Budget,
    /// The ledger's calls, and this invocation's from the moment at which each starts.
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

impl CallLimits {
    pub fn new(dirs: Dirs, budget: Budget, spent: Usage, ignores_cool_downs: bool) -> Self {
        Self {
            dirs,
            budget,
            spent: spent.into(),
            forgets_before: ignores_cool_downs.then(Timestamp::now),
        }
    }

    fn file(&self, seat: &Seat) -> PathBuf {
        self.dirs.state.join("cooldowns").join(format!(
            "{}.json",
            store::folder_name(&seat.spec.agent, &[&seat.spec.agent])
        ))
    }

    fn cool_down(&self, seat: &Seat) -> Option<Fault> {
        let CoolDown { noted_at, fault } = store::read_json(&self.file(seat)).ok()??;
        let is_believed = self.forgets_before.is_none_or(|time| noted_at > time);
        (is_believed && fault.resume_at? > Timestamp::now()).then_some(fault)
    }

    /// Notes a quota fault for other runs, and returns it with a time in any case.
    pub(super) fn remember(&self, seat: &Seat, mut fault: Fault) -> Result<Fault> {
        if fault.resume_at.is_none() {
            fault.resume_at = Some(Timestamp::from_second(
                (Timestamp::now() + GUESS).as_second(),
            )?);
            fault.message += " (It names no reset time; one hour is a guess.)";
        }
        store::write_json(
            &self.file(seat),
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
            let _ = store::remove_file(&self.file(seat));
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
}

impl TurnRunner {
    /// Counts the call. The lock, if there is one, is the vendor's slot, to be held until the call ends.
    pub(super) async fn admit(
        &self,
        seat: &Seat,
        label: &str,
        waits: &mut u32,
    ) -> Result<Result<Option<Lock>, Fault>> {
        loop {
            let slot = self.vendor_slot(seat).await?;
            if let Some(spent) = self
                .call_limits
                .budget
                .reached(&self.call_limits.spent.get())
            {
                return Ok(Err(Fault::new(Cause::Budget, spent)));
            }
            let Some(fault) = self.call_limits.cool_down(seat) else {
                self.call_limits.spend(Usage {
                    calls: 1,
                    ..Usage::default()
                });
                return Ok(Ok(slot));
            };
            drop(slot);
            if !self.wait_out(&fault, label, waits).await {
                return Ok(Err(fault));
            }
        }
    }

    /// Waits for the quota to reset if the settings say so, and says whether it did.
    pub(super) async fn wait_out(&self, fault: &Fault, label: &str, waits: &mut u32) -> bool {
        // A time that has passed was rounded down by the banner.
        let pause = self
            .settings
            .agent_retry_backoff_seconds
            .first()
            .map_or(Duration::ZERO, |pause| pause.0);
        let until = fault
            .resume_at
            .filter(|time| *time > Timestamp::now())
            .unwrap_or(Timestamp::now() + pause.min(Duration::from_secs(60)));
        // By the wall clock, which also runs while the machine sleeps.
        let left =
            || Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
        if *waits == MOST_WAITS
            || (self.settings.on_quota != OnQuota::Wait && left() >= self.settings.quota_patience.0)
        {
            return false;
        }
        *waits += 1;
        let countdown = || {
            format!(
                "out of quota; going on in {:#}",
                SignedDuration::from_secs(left().as_secs().try_into().unwrap_or_default())
            )
        };
        (self.emit)(Event::TaskStarted {
            label: label.into(),
            model: None,
            doing: countdown(),
        });
        while !left().is_zero() {
            tokio::time::sleep(left().min(Duration::from_secs(1))).await;
            (self.emit)(Event::TaskProgress {
                label: label.into(),
                model: None,
                doing: Some(countdown()),
                tokens: None,
                bytes: 0,
            });
        }
        (self.emit)(Event::TaskEnded {
            label: label.into(),
        });
        true
    }

    async fn vendor_slot(&self, seat: &Seat) -> Result<Option<Lock>> {
        let Some(slots) = self.settings.vendor_jobs else {
            return Ok(None);
        };
        let dir = self
            .call_limits
            .dirs
            .state
            .join("vendors")
            .join(store::folder_name(&seat.vendor, &[&seat.vendor]));
        // One cannot wait on several locks, so only the first in line looks for a free one.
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
