//! `presets.json`: named pairs of roles. Until the file is written, the built-in presets apply.

use std::path::PathBuf;

use anyhow::Result;

use super::Flows;
use super::roles::{seat_of, spec_of};
use crate::engine::flow::{Preset, Roles};
use crate::error::usage;
use crate::seat::pane::Engine;
use crate::store;
use crate::text::list;

pub fn preset_among(presets: &[Preset], name: &str) -> Result<Roles> {
    let plain = |name: &str| name.trim().replace('→', "->").to_lowercase();
    let found = presets
        .iter()
        .find(|preset| plain(&preset.name) == plain(name))
        .map(|preset| preset.roles.clone());
    found.ok_or_else(|| {
        usage(
            format!("there is no preset `{name}`"),
            format!(
                "choose from {}",
                list(presets.iter().map(|preset| &preset.name))
            ),
        )
    })
}

impl Flows {
    fn presets_file(&self) -> PathBuf {
        self.env.dirs.state.join("presets.json")
    }

    pub fn presets(&self) -> Result<Vec<Preset>> {
        Ok(store::read_json(&self.presets_file())?.unwrap_or_else(Preset::built_in))
    }

    pub fn preset(&self, name: &str) -> Result<Roles> {
        preset_among(&self.presets()?, name)
    }

    pub fn set_presets(&self, presets: &[Preset]) -> Result<()> {
        let settings = self.env.own_settings()?;
        for (place, Preset { name, roles }) in presets.iter().enumerate() {
            let is_taken = presets[..place].iter().any(|earlier| earlier.name == *name);
            if name.trim().is_empty() || is_taken {
                return Err(usage(
                    format!("preset {} has no name of its own", place + 1),
                    "give each a different name",
                ));
            }
            Engine::of(&seat_of(&roles.implementer, &settings)?)?;
            // A repository may define the reviewer, so only a flow can tell whether it exists.
            spec_of(&roles.reviewer)?;
        }
        store::write_json(&self.presets_file(), &presets)
    }
}
