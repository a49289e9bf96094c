//! What belongs to a command as a whole, whichever stages it goes through: its pause, and telling of its end.

use std::cell::{Cell, RefCell};
use std::path::Path;

use anyhow::Result;

use super::command_line::CommandLine;
use super::detach;
use crate::cli::terminal::reply::{Conclusion, Reply};
use crate::cli::terminal::timers;
use crate::config::{Layer, OnQuota};
use crate::error::failure;
use crate::store::{Journal, Lock};
use crate::text::one_line;
use crate::workflow::session::Session;
use crate::workflow::targets::TargetName;
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::last_command::LastCommand;
use crate::workflow::unattended::notify::notify;
use crate::workflow::unattended::pause::{self, Ended, Hold, Pause, Paused, Pauses};
use crate::workflow::unattended::timer;

pub struct Lifecycle {
    /// The pause that `resume` started this command from.
    resumed: Option<Paused>,
    /// Set if the page has started this command: the run that it goes on with.
    continued: Option<Journal>,
    /// `watch` started this command, and comes back to its targets itself as long as they have their label.
    is_watched: bool,
    /// The run of the command's first stage.
    run: RefCell<Option<AttachedRun>>,
    has_begun_task: Cell<bool>,
}

struct AttachedRun {
    paused: Paused,
    /// Tells other processes that this one is working on the run.
    _lock: Lock,
    /// The pull request or issue is closed, so the run is over.
    is_closed: bool,
    on_quota: OnQuota,
    notify_command: Option<String>,
}

impl Lifecycle {
    /// `resumes` is the journal of the pause that `resume` started this command from, and `continues` that of the run
    /// which the page goes on with.
    pub fn begin(resumes: Option<&Path>, continues: Option<&Path>, is_watched: bool) -> Self {
        let resumed = resumes.and_then(|journal| Paused::at(Journal::at(journal.into())));
        if let Some(job) = resumed
            .as_ref()
            .and_then(|paused| paused.pause.job.as_ref())
        {
            detach::adopt(job);
        }
        Self {
            resumed,
            continued: continues.map(|folder| Journal::at(folder.into())),
            is_watched,
            run: RefCell::new(None),
            has_begun_task: Cell::new(false),
        }
    }

    pub fn is_resumed(&self) -> bool {
        self.resumed.is_some() || self.continued.is_some()
    }

    /// The user's settings as a resumed run was started with them.
    pub fn resumed_settings(&self) -> Option<Layer> {
        let settings = match &self.resumed {
            Some(paused) => paused.pause.settings.clone(),
            None => {
                LastCommand::read(self.continued.as_ref()?)?
                    .started
                    .settings
            }
        };
        Some(Layer::from_flags(settings))
    }

    /// `command` goes on from wherever this one stops, and `fix` has the coder answer what it finds.
    pub async fn attach(
        &self,
        session: &Session,
        command: CommandLine,
        fix: CommandLine,
    ) -> Result<()> {
        // No flag names a detached head, so the same command may by now mean a branch.
        if let Some(meant) = &self.continued
            && matches!(session.name(), TargetName::Local(_))
            && meant.name() != session.common().journal.name()
        {
            return Err(failure(
                "the run's checkout is now on another branch",
                "check out what this run reviewed, and go on again",
            ));
        }
        if self.run.borrow().is_none() {
            self.attach_first_stage(session, command.clone()).await?;
        }
        let place_flags = session.target().place_flags(session.name());
        let for_the_page = |line: CommandLine| {
            let mut line = line.without(&["detach", "interactive", "now", "json", "format"]);
            for (flag, value) in &place_flags {
                line = line.with_value_if_taken(flag, value);
            }
            line.words()
        };
        if let Some(AttachedRun { paused, .. }) = &*self.run.borrow() {
            let started = Pause {
                args: for_the_page(command),
                ..paused.pause.clone()
            };
            let last = LastCommand {
                started,
                fix_args: for_the_page(fix),
                is_watched: self.is_watched,
            };
            last.save(&session.common().journal);
        }
        Ok(())
    }

    async fn attach_first_stage(&self, session: &Session, command: CommandLine) -> Result<()> {
        let words = command.without(&["detach", "interactive"]).words();
        if let Some((mut paused, lock)) = pause::pausable(session, words).await? {
            paused.pause.job = detach::job();
            self.run.replace(Some(AttachedRun {
                paused,
                _lock: lock,
                is_closed: is_closed(session),
                on_quota: session.settings().on_quota,
                notify_command: session.settings().notify_command.clone(),
            }));
        }
        Ok(())
    }

    /// From its first task on, a run can be resumed, and a detached one needs its caller no longer.
    pub fn task_started(&self) {
        if self.has_begun_task.replace(true) {
            return;
        }
        if !self.is_watched
            && let Some(AttachedRun { paused, .. }) = &*self.run.borrow()
        {
            // The pause is written again at the end, and a failure is reported then.
            let _ = paused.drop_earlier_tasks().and_then(|()| paused.save());
        }
        detach::release_caller();
    }

    /// Settles the pause and notifies. The reply is printed by now, so a failure here is only noted.
    pub async fn wind_up(&self, reply: &Reply) {
        let Conclusion { result, ended } = reply.conclusion.clone().unwrap_or_default();
        detach::keep_result(&result);
        let run = self.run.take();
        if !self.is_watched {
            note_failure(self.settle_pause(run.as_ref(), ended, reply.exit).await);
        }
        if ended != Ended::Interrupted
            && let Some(run) = &run
            && let Some(command) = &run.notify_command
        {
            note_failure(notify(command, &result, &run.paused.journal).await);
        }
    }

    async fn settle_pause(
        &self,
        run: Option<&AttachedRun>,
        ended: Ended,
        exit: Exit,
    ) -> Result<()> {
        let has_begun_task = self.has_begun_task.get();
        // A command that did nothing leaves another command's pause alone.
        if !has_begun_task
            && self.resumed.is_none()
            && run.is_some_and(|run| finds_anothers_pause(&run.paused, ended))
        {
            return Ok(());
        }
        let pauses = Pauses {
            resumed: self.resumed.clone(),
            own: run.map(|run| run.paused.clone()),
            has_started: has_begun_task || run.is_some_and(|run| run.is_closed),
        };
        let Some(paused) = pauses.settle(ended)? else {
            return Ok(());
        };
        let schedules = run.is_some_and(|run| run.on_quota == OnQuota::Schedule);
        match paused.pause.hold {
            Some(Hold::Interruption) if exit == Exit::Interrupted => anstream::eprintln!(
                "note: `resume` goes on with this run, unless you run `agent-loop resume --forget {}`",
                paused.name()
            ),
            Some(Hold::Quota) if schedules => {
                let scheduled = timer::install(&paused, false).await?;
                anstream::eprintln!("{}", timers::describe(&scheduled, false));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Other refusals can pass: a local range is empty while the user has taken their commits back to edit them.
fn is_closed(session: &Session) -> bool {
    let target = session.target();
    let conversation = target.conversation();
    conversation.is_some_and(|conversation| conversation.thread.closed)
        && target.require_reviewable().is_err()
}

fn note_failure(result: Result<()>) {
    if let Err(error) = result {
        anstream::eprintln!("note: {}", one_line(&format!("{error:#}")));
    }
}

fn finds_anothers_pause(own: &Paused, ended: Ended) -> bool {
    Paused::at(own.journal.clone()).is_some_and(|found| {
        !matches!(ended, Ended::OutOfQuota(_)) || found.pause.command() != own.pause.command()
    })
}
