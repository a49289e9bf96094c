//! The flags that each built-in agent has, such as `--codex-model`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::config::{AgentSettings, Seconds, SettingsPatch};
use crate::seat::vendor::{Flag, FlagSetting, VENDORS, Vendor};
use crate::text::list_with;

pub const HEADING: &str = "Per-agent";

const COMMON_HELP: &str = "
      --AGENT-model MODEL         The model, if none is given with its name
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
    settings: BTreeMap<String, AgentSettings>,
    /// An `--AGENT-dir` that is the user's own clone. We never work in a user's clone, so it is read as `--workdir`.
    pub clone: Option<PathBuf>,
}

impl AgentFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.agents = self.settings.clone();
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
            let command = values("cmd").into_iter().map(executable);
            let mut table = AgentSettings {
                model: values("model").pop(),
                model_pool: values("model-pool").into_iter().map(Into::into).collect(),
                command: command.collect::<Result<_, _>>()?,
                args: values("arg"),
                dir,
                ..AgentSettings::default()
            };
            for flag in vendor.flags {
                match flag.setting {
                    FlagSetting::Effort => table.effort = values(flag.name).pop(),
                    FlagSetting::ModelChain => table.model_chain = values(flag.name),
                    FlagSetting::QuotaSignatures => table.quota_signatures = values(flag.name),
                    FlagSetting::PrintTimeout => {
                        table.print_timeout =
                            matches.get_one(&flag_name(vendor, flag.name)).copied();
                    }
                }
            }
            flags.settings.insert(vendor.name.to_owned(), table);
        }
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// A path on the command line is relative to the user's folder. A bare name is looked up on PATH later.
fn executable(name: String) -> std::io::Result<String> {
    if name.contains('/') {
        Ok(std::path::absolute(name)?.to_string_lossy().into_owned())
    } else {
        Ok(name)
    }
}
