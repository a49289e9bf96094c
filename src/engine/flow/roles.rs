//! Who implements and who reviews.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleChoice {
    pub engine: String,
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl RoleChoice {
    /// The choice in the form of a seat: `AGENT[:MODEL][@EFFORT]`.
    pub fn seat(&self) -> String {
        let part = |sign: char, word: &Option<String>| {
            word.as_ref()
                .filter(|word| !word.is_empty())
                .map(|word| format!("{sign}{word}"))
                .unwrap_or_default()
        };
        format!(
            "{}{}{}",
            self.engine,
            part(':', &self.model),
            part('@', &self.effort)
        )
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roles {
    pub implementer: RoleChoice,
    pub reviewer: RoleChoice,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preset {
    pub name: String,
    #[serde(flatten)]
    pub roles: Roles,
}

impl Preset {
    pub fn built_in() -> Vec<Self> {
        let claude = |model: &str| RoleChoice {
            engine: "claude".into(),
            model: Some(model.into()),
            effort: None,
        };
        let codex = |effort: &str| RoleChoice {
            engine: "codex".into(),
            model: None,
            effort: Some(effort.into()),
        };
        [
            ("Codex high → Fable", codex("high"), claude("fable")),
            ("Fable → Codex xhigh", claude("fable"), codex("xhigh")),
            ("Sonnet → Codex xhigh", claude("sonnet"), codex("xhigh")),
            ("Codex high → Codex xhigh", codex("high"), codex("xhigh")),
        ]
        .map(|(name, implementer, reviewer)| Self {
            name: name.into(),
            roles: Roles {
                implementer,
                reviewer,
            },
        })
        .into()
    }
}
