//! `presets.json`: named pairs of roles. Until the file is written, the built-in presets apply.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::Flows;
use super::roles::{require_able_to_review, seat_of};
use crate::engine::flow::{Preset, ReviewerMode, Roles};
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

    /// Returns the presets as they are now.
    pub fn set_presets(&self, edited: EditedPresets) -> Result<Vec<Preset>> {
        // A file that cannot be read can still be replaced.
        let stored = self.presets().unwrap_or_default();
        for (place, preset) in edited.presets.iter().enumerate() {
            let is_taken = edited.presets[..place]
                .iter()
                .any(|earlier| earlier.name == preset.name);
            if preset.name.trim().is_empty() || is_taken {
                return Err(usage(
                    format!("preset {} has no name of its own", place + 1),
                    "give each a different name",
                ));
            }
            if !stored.contains(preset) {
                self.check_preset(&preset.roles)?;
            }
        }
        let presets = edited.merged_into(stored);
        store::write_json(&self.presets_file(), &presets)?;
        Ok(presets)
    }

    fn check_preset(&self, roles: &Roles) -> Result<()> {
        let settings = self.env.own_settings()?;
        Engine::of(&seat_of(&roles.implementer, &settings)?)?;
        // An agent that only a repository defines is known from the flows that it has reviewed.
        let all = self.all.borrow();
        if all
            .values()
            .any(|stored| stored.get().roles.reviewer == roles.reviewer)
        {
            return Ok(());
        }
        require_able_to_review(
            &seat_of(&roles.reviewer, &settings)?,
            ReviewerMode::Headless,
        )
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EditedPresets {
    presets: Vec<Preset>,
    /// The presets as the editor had read them. Without these, `presets` replaces all that is stored.
    based_on: Option<Vec<Preset>>,
}

impl EditedPresets {
    /// Makes the editor's own changes, and keeps those that others have made meanwhile.
    fn merged_into(self, mut stored: Vec<Preset>) -> Vec<Preset> {
        let Some(based_on) = self.based_on else {
            return self.presets;
        };
        let is_removed = |preset: &Preset| {
            based_on.contains(preset) && self.presets.iter().all(|kept| kept.name != preset.name)
        };
        stored.retain(|preset| !is_removed(preset));
        for edited in self.presets.into_iter().filter(|it| !based_on.contains(it)) {
            match stored.iter_mut().find(|preset| preset.name == edited.name) {
                Some(preset) => *preset = edited,
                None => stored.push(edited),
            }
        }
        stored
    }
}
