//! Finds the user's systemd manager, and proves that it can limit a child.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::sync::OnceCell;

use super::unit::{Scope, UNIT_PREFIX, enclosing_unit, properties};
use crate::engine::containment::{Counters, Limits};
use crate::process::cgroup::Cgroup;
use crate::process::clock;
use crate::process::environment::variable;
use crate::process::{Child, Launch, Supervision, Tail};
use crate::text::{clip, one_line};

/// The first version with `OOMPolicy` for scopes.
const OLDEST: u32 = 253;
const FIRST_TO_EXPAND_VARIABLES: u32 = 254;
pub(super) const PATIENCE: Duration = Duration::from_secs(15);

/// Why there are no scopes, and what the user can do about it.
#[derive(Debug, Clone, Serialize)]
pub struct Obstacle {
    pub problem: String,
    pub fix: String,
}

#[derive(Debug)]
pub struct Manager {
    pub(super) systemd: Systemd,
    /// The top of the tree that systemd manages for this user.
    pub(super) cgroup: Cgroup,
    /// The counters of a trial scope, which show what this kernel keeps.
    pub counters: Counters,
}

#[derive(Debug)]
pub(super) struct Systemd {
    run: PathBuf,
    pub control: PathBuf,
    pub runtime_dir: PathBuf,
    version: u32,
}

fn obstacle(problem: impl Into<String>, fix: impl Into<String>) -> Obstacle {
    Obstacle {
        problem: problem.into(),
        fix: fix.into(),
    }
}

/// Where this user's manager listens, if one runs.
pub fn runtime_dir() -> Option<PathBuf> {
    // cron and system services do not set the variable, and `su` leaves another user's.
    let uid = nix::unistd::getuid();
    let is_ours = |dir: &PathBuf| {
        nix::sys::stat::stat(&dir.join("systemd/private"))
            .is_ok_and(|socket| socket.st_uid == uid.as_raw())
    };
    let places = variable("XDG_RUNTIME_DIR")
        .into_iter()
        .chain([format!("/run/user/{uid}")]);
    places.map(PathBuf::from).find(is_ours)
}

impl Manager {
    /// Looks once in each process.
    pub async fn find() -> Result<&'static Self, &'static Obstacle> {
        static FOUND: OnceCell<Result<Manager, Obstacle>> = OnceCell::const_new();
        FOUND
            .get_or_init(async || Self::try_out(Systemd::find().await?).await)
            .await
            .as_ref()
    }

    pub fn version(&self) -> u32 {
        self.systemd.version
    }

    /// systemd accepts limits that it cannot enforce, so only a real scope tells. The trial stays out
    /// of our slice, where it would fail just when limits are needed most.
    async fn try_out(systemd: Systemd) -> Result<Self, Obstacle> {
        let limits = Limits {
            memory_max: Some(1 << 30),
            memory_high: None,
            memory_swap_max: Some(0),
            tasks_max: Some(64),
        };
        let mut launch = Launch::new("/bin/sh", ["-c", ":"]);
        launch.scope = Some(Arc::new(systemd.scope(
            "trial",
            "app.slice",
            limits,
            PATIENCE,
        )));
        let trial = async {
            let mut child = Child::spawn(&launch)?;
            let mut said = Tail::default();
            while let Some((_, bytes)) = child.read().await {
                said.push(bytes);
            }
            anyhow::Ok((child.wait().await, said.text()))
        };
        let refused = |why: &str| {
            obstacle(
                format!("systemd-run made no scope ({})", clip(&one_line(why), 200)),
                "get `systemd-run --user --scope true` to work here; it needs the package dbus-user-session on Debian",
            )
        };
        let (report, said) = match clock::timeout(PATIENCE, trial).await {
            Ok(ended) => ended.map_err(|error| refused(&format!("{error:#}")))?,
            Err(_) => return Err(refused("it did not answer")),
        };
        let (Some(cgroup), Some(counters)) = (report.cgroup, report.counters) else {
            return Err(refused(&format!("{said} it {}", report.exit)));
        };
        if counters.oom_kills.is_none() || counters.forks_refused.is_none() {
            return Err(obstacle(
                "your systemd manager lacks the memory or the pids controller",
                "put `Delegate=memory pids` under [Service] with `sudo systemctl edit user@.service`, and log in again",
            ));
        }
        Ok(Self {
            systemd,
            cgroup: cgroup.parent().parent(),
            counters,
        })
    }
}

impl Systemd {
    async fn find() -> Result<Self, Obstacle> {
        let (Ok(run), Ok(control)) = (which::which("systemd-run"), which::which("systemctl"))
        else {
            return Err(obstacle(
                "systemd-run or systemctl is not on PATH",
                format!("use Linux with systemd {OLDEST}+"),
            ));
        };
        if Cgroup::own().is_none() {
            return Err(obstacle(
                "this machine does not use cgroup v2 alone",
                "boot with systemd.unified_cgroup_hierarchy=1; in a container, set limits on the container",
            ));
        }
        let Some(runtime_dir) = runtime_dir() else {
            return Err(obstacle(
                "no systemd manager is running for this user",
                "run `loginctl enable-linger`, which keeps one for cron and timers too",
            ));
        };
        let said = Launch::new(&run, ["--version"])
            .output(Supervision::Direct, PATIENCE, 1 << 16)
            .await;
        match said
            .ok()
            .and_then(|said| version_in(&String::from_utf8_lossy(&said.stdout)))
        {
            Some(version) if version >= OLDEST => Ok(Self {
                run,
                control,
                runtime_dir,
                version,
            }),
            version => Err(obstacle(
                version.map_or("systemd-run does not say its version".into(), |old| {
                    format!("systemd {old} is too old")
                }),
                format!("upgrade to systemd {OLDEST} or newer"),
            )),
        }
    }

    pub fn scope(&self, label: &str, slice: &str, limits: Limits, lifetime: Duration) -> Scope {
        let unit = format!(
            "{UNIT_PREFIX}{label}-{}-{:08x}.scope",
            std::process::id(),
            fastrand::u32(..)
        );
        let mut settings = properties(limits).to_vec();
        // With any other policy the shim would be killed along with the child, and report nothing.
        settings.push("OOMPolicy=continue".into());
        settings.extend([
            format!("RuntimeMaxSec={}", lifetime.as_secs()),
            "TimeoutStopSec=2".into(),
        ]);
        // A scope started from inside another is its sibling, and would outlive it.
        if let Some(outer) = enclosing_unit() {
            settings.push(format!("BindsTo={outer}"));
            settings.push(format!("After={outer}"));
        }

        let mut args = ["--user", "--scope", "--quiet", "--collect"]
            .map(String::from)
            .to_vec();
        // The default description is the command line, which would put a prompt in the journal.
        args.extend([
            format!("--unit={unit}"),
            format!("--slice={slice}"),
            format!("--description=agent-loop {label}"),
        ]);
        if self.version >= FIRST_TO_EXPAND_VARIABLES {
            args.push("--expand-environment=no".into());
        }
        args.extend(
            settings
                .iter()
                .map(|setting| format!("--property={setting}")),
        );
        args.push("--".into());
        let mut launcher = vec![self.run.clone().into_os_string()];
        launcher.extend(args.into_iter().map(Into::into));
        Scope {
            unit,
            launcher,
            runtime_dir: self.runtime_dir.clone(),
            meter: None,
            _claim: None,
        }
    }
}

/// From `systemd 257 (257.9-1)` or `systemd 256~rc3`.
fn version_in(said: &str) -> Option<u32> {
    said.split_whitespace()
        .nth(1)?
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expansion_is_switched_off_wherever_the_option_exists() {
        for (said, has_option) in [
            ("systemd 253 (253.5-1)\n+PAM", false),
            ("systemd 254~rc3", true),
        ] {
            let systemd = Systemd {
                run: PathBuf::new(),
                control: PathBuf::new(),
                runtime_dir: PathBuf::new(),
                version: version_in(said).unwrap(),
            };
            let limits = Limits {
                memory_max: Some(1),
                memory_high: None,
                memory_swap_max: None,
                tasks_max: None,
            };
            let launcher = systemd.scope("coder", "a.slice", limits, PATIENCE).launcher;
            assert_eq!(
                launcher.contains(&"--expand-environment=no".into()),
                has_option
            );
            assert!(launcher.contains(&"--property=MemoryHigh=infinity".into()));
        }
    }
}
