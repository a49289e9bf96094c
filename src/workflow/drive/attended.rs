//! Drives a run, asks the person wherever the run stops for one, and drives on.

use std::time::Duration;

use anyhow::Result;

use super::attendant::{Attendant, Confirmation, Decision, Interruption, Picked, Reason};
use crate::config::Layer;
use crate::engine::{ItemId, Mode, Stop};
use crate::report::{Ending, Outcome};
use crate::workflow::run::Run;
use crate::workflow::steer::confirm;
use crate::workflow::targets::TargetName;

/// Opens runs with a command's flags. A workflow of several stages opens one run for each.
pub trait Launcher {
    type Attendant: Attendant;

    async fn launch(&self, request: RunRequest) -> Result<AttendedRun<Self::Attendant>>;
}

pub struct RunRequest {
    pub target: TargetName,
    pub mode: Mode,
    /// Settings of this stage, which override the command's flags.
    pub settings: Layer,
    /// The command that takes an approved plan further.
    pub onward: Option<String>,
}

impl RunRequest {
    pub fn new(target: TargetName, mode: Mode) -> Self {
        Self {
            target,
            mode,
            settings: Layer::default(),
            onward: None,
        }
    }
}

/// What the person is asked on the spot, rather than through `decide`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Asking {
    pub rulings: bool,
    pub questions: bool,
}

pub struct AttendedRun<A> {
    pub run: Run,
    pub attendant: A,
    pub asking: Asking,
    pub dry_run: bool,
}

/// How a command's last run ended.
pub enum RunEnd {
    Finished(Box<Finished>),
    DryRun(Box<DryRun>),
}

pub struct Finished {
    pub outcome: Outcome,
    pub ending: Ending,
    pub interruption: Option<Interruption>,
    /// The coder was asked and gave nothing, so the stop is no verdict.
    pub coder_failed: bool,
}

pub struct DryRun {
    pub outcome: Outcome,
    pub steps: Vec<String>,
    /// The run would stop after these steps, as the outcome's message says.
    pub stops: bool,
}

impl From<Finished> for RunEnd {
    fn from(finished: Finished) -> Self {
        Self::Finished(Box::new(finished))
    }
}

impl<A: Attendant> AttendedRun<A> {
    /// Does other work with the run, under the display.
    pub async fn attend<T>(&mut self, work: impl AsyncFnOnce(&mut Run) -> Result<T>) -> Result<T> {
        let heartbeat = self.heartbeat();
        let result = self.attendant.show(heartbeat, work(&mut self.run)).await;
        self.run.release_lease().await;
        result
    }

    /// Takes the run to its end, and ends the display.
    pub async fn drive(&mut self) -> Result<Finished> {
        let finished = self.drive_stage().await?;
        self.attendant.finish(&finished.outcome);
        Ok(finished)
    }

    /// Runs the last stage of a command, or its only one.
    pub async fn complete(&mut self) -> Result<RunEnd> {
        if self.dry_run {
            let (ending, steps) = self.run.dry_run().await?;
            return Ok(self.end_dry_run(ending, steps));
        }
        let finished = self.drive_stage().await?;
        Ok(self.end(finished))
    }

    /// Runs a stage that the `later` ones follow. Returns `None` if they can begin.
    pub async fn pass(&mut self, later: &[&str]) -> Result<Option<RunEnd>> {
        let goes_on = |ending: &Ending| {
            !later.is_empty() && matches!(ending, Ending::Stop(Stop::Approved(_) | Stop::Done))
        };
        if self.dry_run {
            let (ending, mut steps) = self.run.dry_run().await?;
            match &ending {
                Some(ending) if goes_on(ending) => return Ok(None),
                Some(_) => {}
                None => steps.extend(later.iter().map(|stage| format!("then {stage}"))),
            }
            return Ok(Some(self.end_dry_run(ending, steps)));
        }
        let finished = self.drive_stage().await?;
        if goes_on(&finished.ending) {
            return Ok(None);
        }
        Ok(Some(self.end(finished)))
    }

    fn heartbeat(&self) -> Duration {
        self.run.session().settings().heartbeat_seconds.as_limit()
    }

    fn end(&self, mut finished: Finished) -> RunEnd {
        self.attendant.finish(&finished.outcome);
        let gave_nothing = matches!(
            finished.ending,
            Ending::Stop(Stop::Unavailable(_) | Stop::Quota(_) | Stop::NoProgress(_))
        );
        finished.coder_failed = self.run.asked_coder() && gave_nothing;
        finished.into()
    }

    fn end_dry_run(&self, ending: Option<Ending>, steps: Vec<String>) -> RunEnd {
        RunEnd::DryRun(Box::new(DryRun {
            outcome: self.run.outcome(ending.as_ref()),
            steps,
            stops: ending.is_some(),
        }))
    }

    async fn drive_stage(&mut self) -> Result<Finished> {
        let heartbeat = self.heartbeat();
        let work = Box::pin(drive_asking(&mut self.run, &self.attendant, self.asking));
        let (ending, interruption) = match self.attendant.show_until_signal(heartbeat, work).await?
        {
            Ok(Ok(ending)) => (ending, None),
            Ok(Err(error)) => {
                self.run.release_lease().await;
                return Err(error);
            }
            Err(interruption) => (Ending::Interrupted, Some(interruption)),
        };
        Ok(Finished {
            outcome: self.run.finish(&ending).await,
            ending,
            interruption,
            coder_failed: false,
        })
    }
}

async fn drive_asking(run: &mut Run, person: &impl Attendant, asking: Asking) -> Result<Ending> {
    loop {
        let ending = run.drive().await?;
        if let Ending::Stop(Stop::Unpicked(items)) = &ending
            && asking.rulings
            && ask_to_pick(run, &ending, items, person).await?
        {
            continue;
        }
        let Some((choice, reason)) = ask(run, &ending, person, asking).await? else {
            return Ok(ending);
        };
        run.decide(choice, &reason).await?;
    }
}

/// Returns whether the person answered for every item.
async fn ask_to_pick(
    run: &mut Run,
    ending: &Ending,
    items: &[ItemId],
    person: &impl Attendant,
) -> Result<bool> {
    let outcome = run.outcome(Some(ending));
    for item in items {
        match person.pick(&outcome, item).await {
            Some(Picked::Keep(pick)) => run.pick(item.clone(), pick),
            Some(Picked::Dismiss((choice, reason))) => run.decide(choice, &reason).await?,
            None => return Ok(false),
        }
    }
    Ok(true)
}

/// The person's decision, if the run has stopped for one and the person makes it now.
async fn ask(
    run: &mut Run,
    ending: &Ending,
    person: &impl Attendant,
    asking: Asking,
) -> Result<Option<Decision>> {
    let Ending::Stop(stop) = ending else {
        return Ok(None);
    };
    if matches!(stop, Stop::Clarification) && asking.questions {
        return Ok(person.answer(&run.outcome(Some(ending))).await);
    }
    if !asking.rulings {
        return Ok(None);
    }
    let contested = match stop {
        Stop::Dispute(items) | Stop::Undone(items) => items.first(),
        Stop::Reversal(reversal) => reversal.later_items.first(),
        _ => None,
    };
    if let Some(item) = contested {
        let reason = if run.session().name().is_on_github() {
            Reason::Required
        } else {
            Reason::Optional
        };
        return Ok(person
            .ruling(&run.outcome(Some(ending)), item, reason)
            .await);
    }
    if !stop.ends_the_loop() || !run.confirms() {
        return Ok(None);
    }
    let outcome = run.outcome(Some(ending));
    match person.confirmation(&outcome).await {
        Some(Confirmation::Confirm) => {
            let choice = confirm::confirmation(run.session_mut(), false).await?;
            Ok(Some((choice, String::new())))
        }
        Some(Confirmation::Other(decision)) => Ok(Some(decision)),
        None => Ok(None),
    }
}
