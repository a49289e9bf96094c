//! Runs the gate, or a finding's `repro` command, in a checkout of its own.

use anyhow::{Context, Result};

use super::workshop::{Done, Stage};
use super::{Purpose, Session};
use crate::engine::{Check, CheckResult, Entry, Event, Item, Mode, Policy, RecordId};
use crate::error::failure;
use crate::gate;
use crate::git::{Checkout, Pool};

pub(super) async fn check(stage: Stage, check: Check, is_step: bool) -> Result<Done> {
    let (workshop, settings) = (&stage.workshop, stage.settings());
    let home = workshop.mirror.home();
    let (label, command, pool, folder, _job) = match &check {
        Check::Gate => (
            "Tests".to_owned(),
            stage.policy.test_command.as_deref(),
            Pool::for_gates(home),
            stage.policy.test_workdir.as_deref(),
            None,
        ),
        Check::Repro(item) => {
            let job = workshop.jobs.acquire().await?;
            (
                format!("Repro {item}"),
                stage.state.item(item).and_then(Item::repro),
                Pool::for_repros(home),
                None,
                Some(job),
            )
        }
    };
    let command = command.context("the check has no command")?;
    let slot = pool.take(&workshop.mirror, &stage.subject.head, &[]).await?;
    let dir = folder.map_or_else(|| slot.checkout.path().to_owned(), |folder| slot.checkout.path().join(folder));
    let logs = workshop.desk.new_folder(&format!("round-{}-{label}", stage.standing().round_number()))?;
    (workshop.desk.emit)(Event::TaskStarted { label: label.clone(), model: None, doing: command.into() });
    let to_run = settings.test_command.as_deref().filter(|_| check == Check::Gate).unwrap_or(command);
    let outcome = gate::run(to_run, &dir, settings.test_timeout.as_limit(), &logs, settings.log_limit).await;
    (workshop.desk.emit)(Event::TaskEnded { label });
    let outcome = outcome?;

    // A command that started on an earlier head and does not now was broken by the change.
    let error = outcome.not_started.filter(|_| !stage.state.has_run(command, folder));
    if let Some(why) = error.as_ref().filter(|_| check == Check::Gate && !is_step) {
        return Err(failure(
            format!("the test command cannot start: {why}"),
            "correct --test-command; it runs in a checkout of the commit, which has none of your untracked files",
        ));
    }
    let result = CheckResult {
        command: command.to_owned(),
        folder: folder.map(Into::into),
        exit_code: outcome.exit_code,
        output_tail: workshop.desk.secrets.scrub(&outcome.output_tail),
        error,
        for_coder: stage.policy.mode == Mode::Loop,
        check,
    };
    // A rerun with the same outcome is the same record; a change of outcome is a new one.
    let gist = |result: &CheckResult| {
        format!("{:?} {} {:?} {} {}", result.check, result.command, result.folder, result.outcome(), result.for_coder)
    };
    let earlier = stage
        .standing()
        .round
        .iter()
        .flat_map(|round| &round.checks)
        .filter(|earlier| earlier.check == result.check)
        .map(gist)
        .collect::<Vec<_>>();
    let place = earlier.len() - usize::from(earlier.last() == Some(&gist(&result)));
    Ok(Done::new(RecordId::new(stage.key(&[&gist(&result), &place.to_string()])), Entry::Check(result), Vec::new()))
}

/// Refuses a gate that could never start, before any agent is paid.
pub(super) async fn prepare(session: &mut Session, purpose: &Purpose, policy: &Policy) -> Result<()> {
    // A step reports such a gate in its result instead.
    if let Some(command) = session.settings().test_command.as_ref().filter(|_| !purpose.is_step) {
        gate::require_startable(command).await?;
        let folder = policy.test_workdir.clone().unwrap_or_default();
        let needed = gate::script(command).map_or(folder.clone(), |script| folder.join(script));
        if !session.state.has_run(command, policy.test_workdir.as_deref())
            && !session.site().mirror.may_have(&session.subject.head, &needed).await?
        {
            let hint = "correct --test-command or --test-workdir; tests run in a checkout of the commit, without your untracked files";
            return Err(failure(
                format!("the test command cannot start: the commit has no {}", needed.display()),
                hint,
            ));
        }
    }
    Ok(())
}

/// Readies the coder's checkout for running tests, and returns what its prompt says about them.
pub(super) async fn equip_coder(stage: &Stage, _checkout: &Checkout) -> Result<String> {
    crate::prompt::testing::advice(stage.policy.test_command.as_deref())
}
