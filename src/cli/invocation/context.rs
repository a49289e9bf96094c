//! What every command is given besides its own flags.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use anyhow::Result;

use super::command_line::CommandLine;
use super::lifecycle::Lifecycle;
use crate::engine::Event;
use crate::report::Progress;
use crate::text::shell_join;

pub struct Invocation {
    /// The result is printed as JSON.
    pub json: bool,
    pub quiet: bool,
    pub line: CommandLine,
    pub lifecycle: Rc<Lifecycle>,
    /// Builds the parser's tree, from which completions and man pages are made.
    pub definition: fn() -> clap::Command,
    /// Each stage of a command makes the same checks, whose notes are shown only once.
    pub shown_notes: Rc<RefCell<HashSet<String>>>,
}

impl Invocation {
    /// A display that keeps no log.
    pub fn progress(&self) -> Result<Rc<Progress>> {
        Progress::new(self.quiet, None).map(Rc::new)
    }

    /// Shows a run's events on `progress`.
    pub fn event_sink(&self, progress: &Rc<Progress>) -> Rc<dyn Fn(Event)> {
        let progress = progress.clone();
        let lifecycle = self.lifecycle.clone();
        let shown_notes = self.shown_notes.clone();
        Rc::new(move |event| {
            match &event {
                Event::TaskStarted { .. } => lifecycle.task_started(),
                Event::Note(text) if !shown_notes.borrow_mut().insert(text.clone()) => return,
                _ => {}
            }
            progress.show(event);
        })
    }
}

/// This process's arguments exactly as typed, for whoever finds a lock taken.
pub fn typed_command() -> String {
    let args = std::env::args_os().skip(1);
    let words = args.map(|arg| arg.to_string_lossy().into_owned());
    format!("agent-loop {}", shell_join(words))
}
