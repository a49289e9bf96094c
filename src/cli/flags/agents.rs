//! The flags that each built-in agent has, such as `--codex-model`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use serde_json::{Value, json};

use crate::config::{ModelChoice, Seconds};
use crate::seat::Agent;

pub const HEADING: &str = "Per-agent";

pub const AGENT_FLAGS_HELP: &str = "\
For each AGENT of claude, codex, gemini and antigravity:
      --AGENT-model MODEL         The model, where the seat names none
      --AGENT-model-pool A,B      Draw each turn's MODEL[@EFFORT] from these
      --AGENT-cmd PATH            The executable
      --AGENT-arg ARG             Replace the arguments that set its permissions; repeatable
      --AGENT-dir DIR             Keep its checkouts here
      --codex-reasoning-effort EFFORT            Its effort, where the seat names none
      --antigravity-models MODEL...              Try these in order, on capacity errors
      --antigravity-quota-signatures TEXT...     What marks such an error
      --antigravity-print-timeout-seconds N      agy's own time limit [default: --turn-timeout]";

/// The flags that are the same for each built-in agent, as its `[agents.NAME]` table.
#[derive(Debug, Default)]
pub struct AgentFlags {
    pub settings: Value,
    /// An `--AGENT-dir` that is the user's own clone. We work in none, and read it as `--workdir`.
    pub clone: Option<PathBuf>,
}

impl Args for AgentFlags {
    fn augment_args(mut command: Command) -> Command {
        let flag = |name: String| {
            Arg::new(name.clone())
                .long(name)
                .help_heading(HEADING)
                .hide(true)
        };
        for agent in Agent::BUILT_IN {
            command = command.args([
                flag(format!("{agent}-model")),
                flag(format!("{agent}-model-pool"))
                    .num_args(1..)
                    .value_delimiter(',')
                    .action(ArgAction::Append),
                flag(format!("{agent}-cmd")),
                flag(format!("{agent}-arg"))
                    .action(ArgAction::Append)
                    .allow_hyphen_values(true),
                flag(format!("{agent}-dir"))
                    .alias(format!("workdir-{agent}"))
                    .value_parser(value_parser!(PathBuf)),
            ]);
        }
        command
            .mut_arg("antigravity-model", |model| {
                model.alias("model").conflicts_with("antigravity-models")
            })
            .after_help(AGENT_FLAGS_HELP)
            .args([
                flag("codex-reasoning-effort".into()),
                flag("antigravity-models".into()).num_args(1..),
                flag("antigravity-quota-signatures".into()).num_args(1..),
                flag("antigravity-print-timeout-seconds".into())
                    .value_parser(value_parser!(Seconds)),
            ])
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for AgentFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = |name: &str| {
            matches
                .get_many::<String>(name)
                .into_iter()
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
        };
        let mut flags = Self::default();
        for agent in Agent::BUILT_IN {
            let mut dir = matches
                .get_one::<PathBuf>(&format!("{agent}-dir"))
                .map(std::path::absolute)
                .transpose()?;
            flags.clone = flags.clone.or(dir.take_if(|dir| dir.join(".git").exists()));
            // A path on the command line is the user's own, from where they stand.
            let command = all(&format!("{agent}-cmd")).into_iter().map(|name| {
                if name.contains('/') {
                    std::path::absolute(name)
                } else {
                    Ok(Path::new(&name).into())
                }
            });
            flags.settings[agent] = json!({
                "model": all(&format!("{agent}-model")).pop(),
                "model_pool": all(&format!("{agent}-model-pool")).into_iter().map(ModelChoice::from).collect::<Vec<_>>(),
                "command": command.collect::<Result<Vec<PathBuf>, _>>()?,
                "args": all(&format!("{agent}-arg")),
                "dir": dir,
            });
        }
        flags.settings["codex"]["effort"] = json!(all("codex-reasoning-effort").pop());
        let agy = &mut flags.settings["antigravity"];
        agy["model_chain"] = json!(all("antigravity-models"));
        agy["quota_signatures"] = json!(all("antigravity-quota-signatures"));
        agy["print_timeout"] =
            json!(matches.get_one::<Seconds>("antigravity-print-timeout-seconds"));
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}
