//! The `--containment-*` flags, as settings.

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, value_parser};
use serde_json::{Value, json};

use super::defaults::with_default;
use crate::config::SettingsPatch;
use crate::engine::containment::{Amount, ContainmentMode, LimitSettings, Profile};

const HEADING: &str = "Containment";
const MODE: &str = "containment-mode";
const HEADROOM: &str = "containment-os-headroom-percent";
const LIMITS: [(&str, &str); 4] = [
    (
        "memory-max",
        "The memory of all agents and checks together, as 8G, 50% or max. This and the next three also come as \
         --containment-ROLE-…, for one coder, reviewer, repair or test-gate",
    ),
    (
        "memory-high",
        "The memory at which agents and checks are throttled; without swap, that stalls a leak instead of killing it [default: max]",
    ),
    (
        "memory-swap-max",
        "The swap of all agents and checks [default: 0]",
    ),
    (
        "tasks-max",
        "The processes and threads of all agents and checks [default: by the machine, 1024 to 8192]",
    ),
];

#[derive(Debug)]
pub struct ContainmentFlags {
    mode: Option<ContainmentMode>,
    limits: Box<LimitSettings>,
}

impl ContainmentFlags {
    pub fn apply(&self, patch: &mut SettingsPatch) {
        patch.containment_mode = self.mode;
        patch.containment = LimitSettings::clone(&self.limits);
    }
}

impl Args for ContainmentFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name: String| Arg::new(name.clone()).long(name).help_heading(HEADING);
        let limit = |name| {
            flag(name)
                .value_name("LIMIT")
                .value_parser(value_parser!(Amount))
        };
        let mode = flag(MODE.into())
            .value_name("MODE")
            .value_parser(value_parser!(ContainmentMode));
        let headroom = flag(HEADROOM.into())
            .value_name("N")
            .value_parser(value_parser!(u8).range(..100));
        let of_profile = |profile| {
            LIMITS.map(|(name, _)| limit(format!("containment-{profile}-{name}")).hide(true))
        };
        command
            .arg(mode.hide_possible_values(true).help(with_default(
                "Use systemd scopes: auto, required or off",
                |settings| settings.containment().mode,
            )))
            .arg(headroom.help("The share of memory that is left to everything else [default: 25]"))
            .args(LIMITS.map(|(name, help)| limit(format!("containment-{name}")).help(help)))
            .args(Profile::ALL.into_iter().flat_map(of_profile))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ContainmentFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let key = |name: &str| name.replace('-', "_");
        let limits = |prefix: &str| -> Value {
            let given = |name| json!(matches.get_one::<Amount>(&format!("{prefix}-{name}")));
            LIMITS
                .iter()
                .map(|(name, _)| (key(name), given(name)))
                .collect()
        };
        let mut table = limits("containment");
        table["os_headroom_percent"] = json!(matches.get_one::<u8>(HEADROOM));
        for profile in Profile::ALL {
            table[key(&profile.to_string())] = limits(&format!("containment-{profile}"));
        }
        Ok(Self {
            mode: matches.get_one(MODE).copied(),
            limits: serde_json::from_value(table).map_err(std::io::Error::other)?,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
