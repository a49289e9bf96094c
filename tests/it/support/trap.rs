//! Counts every turn, check, git write and GitHub write, and kills the tool just before or just after the Nth.

use std::os::unix::fs::symlink;
use std::sync::{Arc, Mutex};

use nix::sys::signal::Signal;

use super::{Call, Fault, GitHub, Place, Ran, World};

#[derive(Clone)]
pub struct Trap {
    place: Place,
    /// The moments passed so far.
    moments: Arc<Mutex<Vec<String>>>,
    fatal: usize,
}

impl Trap {
    /// Wraps the agents that the world has now.
    pub fn set(world: &World, github: Option<&GitHub>, fatal: usize) -> Self {
        let trap = Self {
            place: world.place.clone(),
            moments: Arc::default(),
            fatal,
        };
        for (name, behaviour) in world.behaviours() {
            let trap = trap.clone();
            world.agent(&name, move |call: &Call| {
                let turn = format!("turn {}{}", call.agent, call.round());
                let reply = (!trap.pass(format!("{turn} begins"))).then(|| behaviour(call));
                reply
                    .filter(|_| !trap.pass(format!("{turn} has worked")))
                    .unwrap_or_default()
            });
        }
        for name in ["gate", "moment"] {
            let trap = trap.clone();
            world.agent(name, move |call| {
                format!(
                    "exit {}",
                    u8::from(trap.pass(format!("{name} {}", call.args.join(" "))))
                )
            });
        }
        let git = world.root.join("bin/git");
        std::fs::create_dir(world.root.join("real")).unwrap();
        std::fs::rename(&git, world.root.join("real/git")).unwrap();
        symlink(
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/support/git.sh"),
            git,
        )
        .unwrap();
        if let Some(github) = github {
            let trap = trap.clone();
            github.intercept(move |request, when| {
                (request.is_write()
                    && trap.pass(format!("{when:?} {} {}", request.method, request.path)))
                .then_some(Fault::Drop)
            });
        }
        trap
    }

    /// Says whether it killed.
    fn pass(&self, moment: String) -> bool {
        let mut moments = self
            .moments
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        moments.push(moment);
        if moments.len() == self.fatal {
            self.place.signal(Signal::SIGKILL);
        }
        moments.len() == self.fatal
    }

    /// Runs a command. `None` if the trap killed it, which nothing else may do, and which it may not outlive.
    #[track_caller]
    pub fn run(&self, args: &str) -> Option<Ran> {
        let had_fired = self.has_fired();
        let ran = self.place.run(args);
        if self.has_fired() && !had_fired {
            println!("`{args}` was killed at {}: {}", self.fatal, self.moment());
            ran.exits(-1);
            return None;
        }
        assert_ne!(ran.code, -1, "`{args}` was killed, and not by the trap");
        Some(ran)
    }

    pub fn has_fired(&self) -> bool {
        self.moments().len() >= self.fatal
    }

    pub fn moments(&self) -> Vec<String> {
        self.moments.lock().unwrap().clone()
    }

    /// Where it killed; empty if the run had too few moments.
    pub fn moment(&self) -> String {
        self.moments
            .lock()
            .unwrap()
            .get(self.fatal - 1)
            .cloned()
            .unwrap_or_default()
    }
}

/// Tries moment after moment, until `survives` says that there is no Nth. To keep a plain `cargo test` short it takes
/// every eleventh, an odd step, so that "before" and "after" alternate.
///
/// The run must have `fewest` moments or more. Otherwise a trap that had stopped seeing them would pass for a short run.
#[track_caller]
pub fn at_every_moment(fewest: usize, survives: impl Fn(usize) -> bool) {
    let step = if std::env::var_os("AGENT_LOOP_FULL_MATRIX").is_some() {
        1
    } else {
        11
    };
    let past_the_end = (1..200)
        .step_by(step)
        .find(|fatal| !survives(*fatal))
        .expect("the moments never end");
    assert!(
        past_the_end > fewest,
        "the trap did not fire at moment {past_the_end} of at least {fewest}"
    );
}
