//! `AGENT[:MODEL][@EFFORT]`.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// Gives a built-in agent's name for any of its spellings.
type NameLookup = fn(&str) -> Option<&'static str>;

/// The list of vendors is in a layer above this one, and serde can pass no argument to a seat's parser. So the
/// lookup is registered once, when the program starts.
static BUILT_IN_NAME: OnceLock<NameLookup> = OnceLock::new();

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SeatSpec {
    pub agent: String,
    pub choice: ModelChoice,
}

/// `MODEL[@EFFORT]`. What is left out is the CLI's own default.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct ModelChoice {
    pub model: Option<String>,
    pub effort: Option<String>,
}

impl SeatSpec {
    pub fn agent(agent: &str) -> Self {
        Self {
            agent: agent.to_owned(),
            choice: ModelChoice::default(),
        }
    }

    /// Until this is called, every name is read as that of a custom agent.
    pub fn register_built_in_names(lookup: NameLookup) {
        BUILT_IN_NAME.get_or_init(|| lookup);
    }

    /// The one spelling of a built-in agent's name; a custom name stays as it is.
    pub fn canonical_agent(name: &str) -> String {
        let built_in = BUILT_IN_NAME.get().and_then(|lookup| lookup(name));
        built_in.unwrap_or(name).to_owned()
    }
}

impl From<String> for ModelChoice {
    fn from(text: String) -> Self {
        // Some model names end in `@20260101`, which is no effort.
        let is_effort =
            |(_, effort): &(&str, &str)| effort.chars().all(|c| c.is_ascii_alphabetic());
        let (model, effort) = text
            .rsplit_once('@')
            .filter(is_effort)
            .unwrap_or((&text, ""));
        let given = |part: &str| (!part.trim().is_empty()).then(|| part.trim().to_owned());
        Self {
            model: given(model),
            effort: given(effort),
        }
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.model.as_deref().unwrap_or_default())?;
        match &self.effort {
            Some(effort) => write!(formatter, "@{effort}"),
            None => Ok(()),
        }
    }
}

impl From<ModelChoice> for String {
    fn from(choice: ModelChoice) -> Self {
        choice.to_string()
    }
}

impl FromStr for SeatSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (agent, rest) = text.split_at(text.find([':', '@']).unwrap_or(text.len()));
        let choice = ModelChoice::from(rest.trim_start_matches(':').to_owned());
        let is_name = !agent.is_empty()
            && agent
                .chars()
                .all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let looks_like_a_flag = choice
            .model
            .as_ref()
            .is_some_and(|model| model.starts_with('-'));
        if !is_name
            || looks_like_a_flag
            || text.ends_with([':', '@'])
            || rest.starts_with(':') != choice.model.is_some()
        {
            return Err(format!(
                "`{text}` does not name an agent; write NAME[:MODEL][@EFFORT], as in codex or claude:opus@high"
            ));
        }
        Ok(Self {
            agent: Self::canonical_agent(agent),
            choice,
        })
    }
}

impl TryFrom<String> for SeatSpec {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for SeatSpec {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{}{}{}",
            self.agent,
            if self.choice.model.is_some() { ":" } else { "" },
            self.choice
        )
    }
}

impl From<SeatSpec> for String {
    fn from(spec: SeatSpec) -> Self {
        spec.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seats_parse() {
        for (text, agent, model, effort) in [
            ("codex", "codex", None, None),
            ("antigravity@low", "antigravity", None, Some("low")),
            (
                "claude:opus[1m]@high",
                "claude",
                Some("opus[1m]"),
                Some("high"),
            ),
            (
                "claude:opus@20260101",
                "claude",
                Some("opus@20260101"),
                None,
            ),
            ("Local:llama:8b", "Local", Some("llama:8b"), None),
        ] {
            let spec: SeatSpec = text.parse().unwrap();
            assert_eq!(
                (
                    spec.agent.as_str(),
                    spec.choice.model.as_deref(),
                    spec.choice.effort.as_deref()
                ),
                (agent, model, effort)
            );
            assert_eq!(spec.to_string().parse(), Ok(spec));
        }
        assert!(
            ["", ":opus", "claude:", "claude@", "a b", "codex:--yolo"]
                .iter()
                .all(|text| text.parse::<SeatSpec>().is_err())
        );
    }
}
