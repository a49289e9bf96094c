//! The flags that each built-in agent has, such as `--codex-model`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use serde_json::{Value, json};

use crate::config::{ModelChoice, Seconds};
use crate::seat::vendor::{Flag, FlagSetting, VENDORS, Vendor};
use crate::text::list_with;

pub const HEADING: &str = "Per-agent";

const COMMON_HELP: &str = "
      --AGENT-model MODEL         The model, where the seat names none
      --AGENT-model-pool A,B      Draw each turn's MODEL[@EFFORT] from these
      --AGENT-cmd PATH            The executable
      --AGENT-arg ARG             Replace the arguments that set its permissions; repeatable
      --AGENT-dir DIR             Keep its checkouts here";

/// The flags are hidden from clap's own listing, which would repeat them for each vendor.
pub fn agent_flags_help() -> String {
    let names = list_with("and", VENDORS.iter().map(|vendor| vendor.name));
    let mut help = format!("For each AGENT of {names}:{COMMON_HELP}");
    for vendor in VENDORS {
        for flag in vendor.flags {
            let usage = format!(
                "--{} {}",
                flag_name(vendor, flag.name),
                flag.setting.value_name()
            );
            help += &format!("\n      {usage:<42} {}", flag.help);
        }
    }
    help
}

/// The flags that are the same for each built-in agent, as its `[agents.NAME]` table.
#[derive(Debug, Default)]
pub struct AgentFlags {
    pub settings: Value,
    /// An `--AGENT-dir` that is the user's own clone. We never work in a user's clone, so it is read as `--workdir`.
    pub clone: Option<PathBuf>,
}

impl AgentFlags {
    pub fn apply(&self, patch: &mut crate::config::SettingsPatch) -> Result<()> {
        patch.agents = serde_json::from_value(self.settings.clone())?;
        Ok(())
    }
}

impl Args for AgentFlags {
    fn augment_args(mut command: Command) -> Command {
        for vendor in VENDORS {
            command = command.args(common_args(vendor));
        }
        for vendor in VENDORS {
            let model = flag_name(vendor, "model");
            if let Some(alias) = vendor.model_flag_alias {
                command = command.mut_arg(&model, |arg| arg.alias(alias));
            }
            for flag in vendor.flags {
                if flag.setting == FlagSetting::ModelChain {
                    let chain = flag_name(vendor, flag.name);
                    command = command.mut_arg(&model, |arg| arg.conflicts_with(chain));
                }
            }
        }
        for vendor in VENDORS {
            command = command.args(vendor.flags.iter().map(|flag| own_arg(vendor, flag)));
        }
        command.after_help(agent_flags_help())
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

fn flag_name(vendor: &Vendor, ending: &str) -> String {
    format!("{}-{ending}", vendor.name)
}

fn hidden_arg(vendor: &Vendor, ending: &str) -> Arg {
    let name = flag_name(vendor, ending);
    Arg::new(name.clone())
        .long(name)
        .help_heading(HEADING)
        .hide(true)
}

fn common_args(vendor: &Vendor) -> [Arg; 5] {
    [
        hidden_arg(vendor, "model"),
        hidden_arg(vendor, "model-pool")
            .num_args(1..)
            .value_delimiter(',')
            .action(ArgAction::Append),
        hidden_arg(vendor, "cmd"),
        hidden_arg(vendor, "arg")
            .action(ArgAction::Append)
            .allow_hyphen_values(true),
        hidden_arg(vendor, "dir")
            .alias(format!("workdir-{}", vendor.name))
            .value_parser(value_parser!(PathBuf)),
    ]
}

fn own_arg(vendor: &Vendor, flag: &Flag) -> Arg {
    let arg = hidden_arg(vendor, flag.name);
    match flag.setting {
        FlagSetting::Effort => arg,
        FlagSetting::ModelChain | FlagSetting::QuotaSignatures => arg.num_args(1..),
        FlagSetting::PrintTimeout => arg.value_parser(value_parser!(Seconds)),
    }
}

impl FromArgMatches for AgentFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        for vendor in VENDORS {
            let values = |ending: &str| -> Vec<String> {
                let given = matches.get_many::<String>(&flag_name(vendor, ending));
                given.into_iter().flatten().cloned().collect()
            };
            let dir = matches.get_one::<PathBuf>(&flag_name(vendor, "dir"));
            let mut dir = dir.map(std::path::absolute).transpose()?;
            let users_clone = dir.take_if(|dir| dir.join(".git").exists());
            flags.clone = flags.clone.or(users_clone);
            let command: Vec<PathBuf> = values("cmd")
                .into_iter()
                .map(executable)
                .collect::<Result<_, _>>()?;
            let model_pool: Vec<ModelChoice> =
                values("model-pool").into_iter().map(Into::into).collect();
            let mut table = json!({
                "model": values("model").pop(),
                "model_pool": model_pool,
                "command": command,
                "args": values("arg"),
                "dir": dir,
            });
            for flag in vendor.flags {
                match flag.setting {
                    FlagSetting::Effort => table["effort"] = json!(values(flag.name).pop()),
                    FlagSetting::ModelChain => table["model_chain"] = json!(values(flag.name)),
                    FlagSetting::QuotaSignatures => {
                        table["quota_signatures"] = json!(values(flag.name))
                    }
                    FlagSetting::PrintTimeout => {
                        let timeout = matches.get_one::<Seconds>(&flag_name(vendor, flag.name));
                        table["print_timeout"] = json!(timeout);
                    }
                }
            }
            flags.settings[vendor.name] = table;
        }
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// A path on the command line is relative to the user's folder. A bare name is looked up on PATH later.
fn executable(name: String) -> std::io::Result<PathBuf> {
    if name.contains('/') {
        std::path::absolute(name)
    } else {
        Ok(name.into())
    }
}
