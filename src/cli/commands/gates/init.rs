//! `agent-loop init`.

use anyhow::Result;
use serde_json::json;

use super::init_questions::{ChecksAnswer, Dialogue, commands};
use super::profile::{describe, describe_edit, show_output, verdicts};
use super::{workflows, working_tree};
use crate::cli::commands::skill;
use crate::cli::invocation::context::Invocation;
use crate::cli::terminal::questions;
use crate::cli::terminal::reply::Reply;
use crate::config::{NamedAgents, SeatSpec};
use crate::error::{failure, usage};
use crate::gate::GateOutcome;
use crate::report::StopReason;
use crate::text::{decode_file, list, printable};
use crate::workflow::admin::agent_choice::{AgentOffer, AgentsInUse};
use crate::workflow::admin::profile::{Change, Preset};
use crate::workflow::admin::skill::{InstallRequest, untaught_agents};
use crate::workflow::admin::trial;
use crate::workflow::env::working_tree::WorkingTree;

#[derive(clap::Args)]
pub struct Args {
    /// Ask nothing, and take every check that is detected
    #[arg(short, long)]
    yes: bool,

    /// Ask nothing, and take this preset's checks
    #[arg(long, value_name = "PRESET")]
    preset: Option<Preset>,

    /// Write down who codes, as NAME[:MODEL][@EFFORT] [default: each run chooses]
    #[arg(long, value_name = "AGENT")]
    coder: Option<SeatSpec>,

    /// Write down who reviews, separated by blanks or commas [default: each run chooses]
    #[arg(long, alias = "reviewer", value_name = "AGENT", num_args = 1.., value_delimiter = ',')]
    reviewers: Vec<SeatSpec>,

    /// Also install the skill in this repository, as `skill install` does
    #[arg(long)]
    skill: bool,

    /// Try the checks, or those that the file has, in a fresh checkout, and exit 4 if a required one does not pass [default on a terminal]
    #[arg(long)]
    check: bool,

    /// Do not try the checks
    #[arg(long, conflicts_with = "check")]
    no_check: bool,

    /// Write the workflows for GitHub Actions, and leave the checks as they are
    #[arg(long, conflicts_with_all = ["preset", "check", "no_check", "coder", "reviewers", "skill"])]
    github: bool,

    /// With --github: the action that the workflows use [default: that of this release, if it is one]
    #[arg(long, value_name = "OWNER/REPO@REF", requires = "github", value_parser = workflows::action)]
    action: Option<String>,

    /// Replace the checks that the file has, or with --github the workflows
    #[arg(long)]
    force: bool,

    /// Print the file instead of writing it
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(args: Args, invocation: &Invocation) -> Result<Reply> {
    let tree = working_tree::open(None, invocation).await?;
    if args.github {
        return workflows::run(&tree, args.action.as_deref(), args.force, args.dry_run);
    }
    let Answers {
        checks,
        agents,
        installs_skill,
    } = args.answers(&tree, invocation).await?;
    let mut changes = Vec::new();
    if !agents.is_empty() {
        changes.push(Change::Agents(agents.clone()));
    }
    changes.extend(checks);

    let mut file = decode_file(tree.file.as_deref().unwrap_or_default());
    let mut profile = tree.profile()?;
    let mut result = json!(profile);
    let mut text = describe(&profile);
    if changes.is_empty() {
        tree.note_unmerged_edits(&file).await?;
        text += "These checks are kept. `agent-loop profile` changes them, and `init --force` replaces them.\n";
    } else {
        let edited = tree.edit(changes, args.dry_run).await?;
        result = json!(edited);
        text = describe_edit(&edited);
        file = edited.text;
        profile = edited.profile;
    }
    if installs_skill {
        let (files, said) = skill::install(skill_request(args.dry_run)).await?;
        result["skill_files"] = json!(files);
        // A dry run prints the settings file alone.
        if args.dry_run {
            tree.note(said.trim_end().into());
        } else {
            text += &said;
        }
    }
    if !args.dry_run {
        let in_use = AgentsInUse::of(&tree.settings, &agents).await;
        text = describe_agents(&in_use) + &text;
        result["agents"] = json!(in_use);
    }

    let mut trial = None;
    if !profile.checks.is_empty() {
        trial = args.try_checks(&tree, &file, invocation).await?;
    }
    if let Some(outcome) = &trial {
        result["trial"] = json!({"passed": outcome.passed(), "checks": outcome.checks});
        text += &describe_trial(outcome);
    }
    let has_failed = trial.as_ref().is_some_and(|outcome| !outcome.passed());
    if !has_failed && !args.dry_run {
        text += "\nNext, on a branch with commits: agent-loop review\n";
    }
    if trial.is_some() && has_person(invocation) {
        // The checks' own output ends just above.
        text.insert(0, '\n');
    }
    let reply = Reply::new(&result, text);
    // Only a trial that `--check` asked for decides the exit code.
    if has_failed && args.check {
        return Ok(reply.with_exit(StopReason::GateFailed));
    }
    Ok(reply)
}

/// What is to be set up, from the flags and from the person at the terminal.
struct Answers {
    /// `None` keeps the checks that the file has.
    checks: Option<Change>,
    agents: NamedAgents,
    installs_skill: bool,
}

impl Args {
    /// Everything is asked before anything is written.
    async fn answers(&self, tree: &WorkingTree, invocation: &Invocation) -> Result<Answers> {
        let mut agents = NamedAgents {
            coder: self.coder.clone(),
            reviewers: self.reviewers.clone(),
        };
        let may_keep_checks =
            !self.force && self.preset.is_none() && !tree.own_checks()?.is_empty();
        let asks_nothing = self.yes || self.preset.is_some() || (may_keep_checks && self.check);
        let mut dialogue = None;
        if has_person(invocation) && !asks_nothing {
            dialogue = Some(Dialogue::on_terminal());
        }

        let has_other_work = dialogue.is_some() || self.check || self.skill || !agents.is_empty();
        let mut checks = None;
        if !(may_keep_checks && has_other_work) {
            checks = Some(self.new_checks(tree, dialogue.as_mut()).await?);
        }
        let mut installs_skill = self.skill;
        if let Some(dialogue) = &mut dialogue {
            if agents.is_empty()
                && let Some(offer) = AgentOffer::find(&tree.settings).await
            {
                agents = dialogue.agents(&offer).await?;
            }
            let untaught = untaught_agents().await;
            if !installs_skill && !untaught.is_empty() {
                installs_skill = dialogue.skill(&untaught).await?;
            }
        }
        if installs_skill {
            // A refusal must come before the settings are written.
            skill::install(skill_request(true)).await?;
        }
        Ok(Answers {
            checks,
            agents,
            installs_skill,
        })
    }

    async fn new_checks(
        &self,
        tree: &WorkingTree,
        mut dialogue: Option<&mut Dialogue>,
    ) -> Result<Change> {
        let detection = tree.detect().await?;
        let mut suggestions = tree.suggestions(&detection).await?;
        if !self.force {
            tree.require_no_checks()?;
        }
        let answer = match (self.preset, &mut dialogue) {
            (Some(preset), _) => ChecksAnswer::Preset(preset),
            (None, Some(dialogue)) => dialogue.checks(&detection).await?,
            (None, None) if self.yes || self.dry_run || self.check => {
                ChecksAnswer::Preset(Preset::All)
            }
            (None, None) => {
                let mut found = commands(&Preset::All.checks(&detection));
                if found.is_empty() {
                    found = "nothing".into();
                }
                return Err(usage(
                    format!("there is no terminal to ask on; detected: {found}"),
                    "take that with --yes, or choose with --preset all, tests or skip",
                ));
            }
        };
        let checks = match answer {
            ChecksAnswer::Preset(Preset::Skip) => return Ok(Change::Skip),
            ChecksAnswer::Preset(preset) => preset.checks(&detection),
            ChecksAnswer::Own(check) => vec![check],
        };
        if checks.is_empty() && !tree.own_checks()?.is_empty() {
            return Err(failure(
                "nothing was detected to replace the checks with",
                "`agent-loop profile skip` removes them",
            ));
        }
        let has_open_choice =
            suggestions.commit_hooks.is_some() && tree.settings.commit_hooks.is_none();
        if has_open_choice && let Some(dialogue) = dialogue {
            suggestions.commit_hooks = Some(dialogue.hooks().await?);
        }
        Ok(Change::Start {
            checks,
            suggestions,
        })
    }

    /// `None` if no trial is wanted, or if one that was not asked for cannot be made.
    async fn try_checks(
        &self,
        tree: &WorkingTree,
        file: &str,
        invocation: &Invocation,
    ) -> Result<Option<GateOutcome>> {
        let is_default = has_person(invocation) && !self.dry_run && !self.no_check;
        if !self.check && !is_default {
            return Ok(None);
        }
        tree.note(
            "trying the checks in a fresh checkout of your working tree; Ctrl-C skips that".into(),
        );
        match trial::try_gate(&tree.env, file, &show_output(invocation)).await {
            Ok(outcome) => Ok(Some(outcome)),
            Err(error) if self.check => Err(error),
            Err(error) => {
                tree.note(format!("the checks cannot be tried: {error:#}"));
                Ok(None)
            }
        }
    }
}

fn skill_request(dry_run: bool) -> InstallRequest<'static> {
    InstallRequest {
        agents: &[],
        for_user: false,
        hooks: false,
        dry_run,
    }
}

fn has_person(invocation: &Invocation) -> bool {
    questions::has_terminal() && !invocation.json
}

fn describe_agents(agents: &AgentsInUse) -> String {
    let mut text = String::new();
    if let Some(coder) = &agents.coder {
        text += &format!("Coder: {coder}\nReviewers: {}\n", list(&agents.reviewers));
    }
    for warning in &agents.warnings {
        text += &format!("Warning: {warning}\n");
    }
    printable(&text)
}

fn describe_trial(outcome: &GateOutcome) -> String {
    let mut text = format!("\nIn a fresh checkout:\n{}", verdicts(&outcome.checks));
    if !outcome.passed() {
        text += "\nNo change is ready while a required check fails. Correct what failed with `agent-loop profile set NAME \
                 COMMAND` or `profile remove NAME`, and try again with `agent-loop init --check`. If something is missing, \
                 set the command that installs it under the name setup_command.\n";
    }
    text
}
