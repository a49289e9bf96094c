//! Runs checks in a tree, one after another.

use std::path::Path;

use anyhow::Result;

use super::isolation::Isolation;
use super::outcome::TAIL_BYTES;
use super::{Finished, GateOutcome, Runtimes, TestCommand, missing, shell, supervise};
use crate::config::{CheckSpec, SETUP_COMMAND, Settings};
use crate::engine::{CheckPart, CheckStatus, Sha};
use crate::error::unavailable;
use crate::git::Checkout;
use crate::process::{CappedLog, Environment, Launch, Tail};
use crate::store;
use crate::text::{Secrets, printable, tail};

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub settings: &'a Settings,
    pub secrets: &'a Secrets,
    /// Receives each check's whole output, up to `log_limit`.
    pub logs: &'a Path,
    pub runtimes: Option<&'a Runtimes>,
    /// Set for a checkout of ours, and not for the user's own tree.
    pub isolation: Option<&'a Isolation>,
    pub note: &'a dyn Fn(String),
    /// Called with each piece of output as it comes.
    pub watch: &'a dyn Fn(&CheckSpec, &[u8]),
}

impl Runner<'_> {
    /// Runs every check, even after a failure, so that one fix can answer everything.
    pub async fn run_all(&self, checks: &[CheckSpec], root: &Path) -> Result<GateOutcome> {
        let mut outcome = GateOutcome::default();
        for check in checks {
            let folder = self.settings.folder_of(check);
            outcome.checks.push(self.run(check, root, &folder).await?);
        }
        Ok(outcome)
    }

    /// Runs the gate's checks in a checkout of `commit`. A check that rewrites a file has not passed on the commit,
    /// and the file is put back for the next check.
    pub(super) async fn run_on_commit(
        &self,
        checkout: &Checkout,
        commit: &Sha,
    ) -> Result<Vec<Finished>> {
        let mut known = checkout.rewritten_files(commit).await?;
        let mut results = Vec::new();
        for check in self.settings.gate_checks() {
            let folder = self.settings.folder_of(&check);
            let mut finished = self.run(&check, checkout.path(), &folder).await?;
            let mut rewritten = checkout.rewritten_files(commit).await?;
            rewritten.retain(|file| !known.contains(file));
            if !rewritten.is_empty() {
                checkout.put_back(commit, &rewritten).await?;
                // A submodule's files stay as they are, and are not the next check's doing.
                known = checkout.rewritten_files(commit).await?;
                finished.note_rewritten(&rewritten);
            }
            results.push(finished);
        }
        Ok(results)
    }

    pub async fn run(&self, check: &CheckSpec, root: &Path, folder: &Path) -> Result<Finished> {
        let finished = |status, exit_code, seconds, output_tail| {
            let part = CheckPart {
                required: check.required,
                exit_code,
                seconds,
                ..CheckPart::new(&check.name, status)
            };
            Finished::new(part, output_tail)
        };
        let dir: std::path::PathBuf = root.iter().chain(folder).collect();
        if !dir.is_dir() {
            return Ok(finished(
                CheckStatus::NotStarted,
                None,
                0,
                format!("there is no folder {}", folder.display()),
            ));
        }
        // One stream, so that the tail keeps the order in which things happened.
        let mut launch = Launch::new("/bin/sh", ["-c", &format!("exec 2>&1\n{}", check.command)]);
        launch.dir = Some(dir.clone());
        launch.environment = Environment::for_guest(&self.logs.join("no-gh-login"));
        launch
            .environment
            .remove(&self.settings.endpoint_key_variables());
        for (name, value) in self.settings.for_nested_tests() {
            launch.environment.set(name, value);
        }
        if let Some(isolation) = self.isolation {
            let redirected = isolation.environment(&Checkout::at(root), &dir);
            launch.environment.extend(&redirected);
        }
        store::create_dir(self.logs)?;
        let log_file = self.logs.join(format!(
            "{}.log",
            store::folder_name(&check.name, &[&check.name])
        ));
        let mut log = CappedLog::create(&log_file, self.settings.log_limit)?;
        let mut output = Tail::default();
        let keep = async |_, bytes: &[u8]| {
            log.write(bytes);
            output.push(bytes);
            (self.watch)(check, bytes);
        };
        let ended = supervise(
            launch,
            self.settings.timeout_of(check),
            self.settings,
            self.note,
            keep,
        )
        .await?;
        let output = self.secrets.scrub(&printable(&output.text()));
        // The shell is always there, so this is the machine's failure and not the change's.
        if ended.status == CheckStatus::NotStarted {
            return Err(unavailable(
                format!(
                    "{} {}. {}",
                    shell::describe(&check.name).0,
                    ended.report.exit,
                    output.trim()
                ),
                "see `agent-loop containment-preflight`, and run again",
            ));
        }
        if let Some(name) = shell::missing_program(&check.command, ended.exit_code(), &dir) {
            return Ok(finished(
                CheckStatus::NotStarted,
                None,
                0,
                format!("`{name}` was not found, or is not executable"),
            ));
        }
        if let Some(runtimes) = self.runtimes
            && check.name != SETUP_COMMAND
        {
            let command = TestCommand {
                command: self.secrets.scrub(&check.command),
                folder: folder.into(),
            };
            if let Err(error) = runtimes.learn(command, root, &ended).await {
                (self.note)(format!("the run time is not kept: {error:#}"));
            }
        }
        let remark = ended
            .remark()
            .map(|remark| format!("\n[the command {remark}]"))
            .unwrap_or_default();
        let output_tail = format!("{}{remark}", tail(output.trim_end(), TAIL_BYTES));
        let mut finished = finished(
            ended.status,
            ended.exit_code(),
            ended.elapsed.as_secs(),
            output_tail,
        );
        // What is missing is often said first, and the tail has only what followed from it.
        if ended.status == CheckStatus::Failed {
            drop(log);
            let whole = store::read(&log_file)?.unwrap_or_default();
            let names = missing::named_in(&printable(&String::from_utf8_lossy(&whole)));
            finished
                .missing
                .extend(names.iter().map(|name| self.secrets.scrub(name)));
        }
        Ok(finished)
    }
}
