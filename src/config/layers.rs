//! Combines the sources of settings, and remembers which one each value came from.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::{SeatSpec, Settings, SettingsPatch};
use crate::error::usage;

/// Below this, the instructions alone would fill a prompt.
const SMALLEST_BUDGET: usize = 8_000;

/// The keys that say what the gate runs, and with what.
const GATE_KEYS: [&str; 8] = [
    "checks",
    "test_command",
    "test_workdir",
    "test_timeout",
    "setup_command",
    "format_command",
    "commit_hooks",
    "copy_files",
];

const AGENT_KEYS: [&str; 2] = ["coder", "reviewers"];

/// The values that one source sets, by dotted key.
#[derive(Debug, Clone, Default)]
pub struct Layer {
    source: String,
    values: BTreeMap<Vec<String>, Value>,
}

impl SettingsPatch {
    pub fn layer(&self) -> Layer {
        Layer::from_flags(json!(self))
    }
}

impl Layer {
    /// Nulls and empty lists stand for flags that were not given.
    pub fn from_flags(flags: Value) -> Self {
        let mut layer = Self::new("the command line", flags);
        layer
            .values
            .retain(|_, value| !value.is_null() && *value != json!([]));
        layer
    }

    /// `AGENT_LOOP_KEY` for each top-level key. A list is separated by commas.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut values = Map::new();
        for key in json!(Settings::default())
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
        {
            let name = format!("AGENT_LOOP_{}", key.to_uppercase());
            let Some(text) = variable(&name) else {
                continue;
            };
            let switch = match text.to_lowercase().as_str() {
                "1" | "yes" | "on" | "true" => Some(json!(true)),
                "0" | "no" | "off" | "false" => Some(json!(false)),
                _ => None,
            };
            let list = json!(text.split(',').map(str::trim).collect::<Vec<_>>());
            let readings = [
                Some(json!(text)),
                serde_json::from_str(&text).ok(),
                switch,
                Some(list),
            ];
            let fits =
                |value: &Value| serde_json::from_value::<Settings>(json!({ key: value })).is_ok();
            let value = readings.into_iter().flatten().find(fits);
            values.insert(
                key.clone(),
                value.ok_or_else(|| {
                    usage(
                        format!("{name} cannot be `{text}`"),
                        format!("give it a value that the setting `{key}` takes, or unset it"),
                    )
                })?,
            );
        }
        Ok(Self::new("the environment", Value::Object(values)))
    }

    /// The values as nested tables, which [`Layer::from_flags`] reads back.
    pub fn tree(&self) -> Value {
        tree(
            self.values
                .iter()
                .map(|(path, value)| (path.as_slice(), value)),
        )
    }

    /// Reads what [`Layer::tree`] gave, empty lists included.
    pub fn from_tree(source: &str, tree: Value) -> Self {
        Self::new(source, tree)
    }

    /// One layer, with the values of `other` wherever both set a key.
    pub fn overridden_by(mut self, other: Self) -> Self {
        self.values.extend(other.values);
        self
    }

    pub fn sets_gate(&self) -> bool {
        self.values.keys().any(|key| defines_checks(key))
    }

    /// Only the gate's keys. A layer with no checks then says that there are none.
    pub fn whole_gate(&self) -> Self {
        let mut gate = self.only(&GATE_KEYS);
        if !gate.sets_gate() {
            gate.values.insert(vec!["checks".into()], json!([]));
        }
        gate
    }

    /// The gate's keys whose values differ in `other`.
    pub fn gate_keys_unlike(&self, other: &Self) -> Vec<&'static str> {
        let own = self.whole_gate().tree();
        let others = other.whole_gate().tree();
        let differs = |key: &&str| own[*key] != others[*key];
        GATE_KEYS.into_iter().filter(differs).collect()
    }

    /// Only the keys that name the coder and the reviewers.
    pub fn named_agents(&self) -> Self {
        self.only(&AGENT_KEYS)
    }

    fn only(&self, keys: &[&str]) -> Self {
        let mut kept = self.clone();
        kept.values
            .retain(|key, _| keys.iter().any(|name| *key == [*name]));
        kept
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn from_file(source: &str, bytes: &[u8]) -> Result<Self> {
        Ok(Self::new(source, super::file::read(source, bytes)?))
    }

    fn new(source: &str, tree: Value) -> Self {
        fn flatten(path: Vec<String>, value: Value, into: &mut BTreeMap<Vec<String>, Value>) {
            let Value::Object(table) = value else {
                into.insert(path, value);
                return;
            };
            for (key, value) in table {
                let key = if path == ["agents"] {
                    SeatSpec::canonical_agent(&key)
                } else {
                    key
                };
                flatten([path.as_slice(), &[key]].concat(), value, into);
            }
        }
        let mut values = BTreeMap::new();
        flatten(Vec::new(), tree, &mut values);
        Self {
            source: source.to_owned(),
            values,
        }
    }
}

fn defines_checks(key: &[String]) -> bool {
    key == ["test_command"] || key == ["checks"]
}

fn tree<'a>(values: impl Iterator<Item = (&'a [String], &'a Value)>) -> Value {
    let mut tree = json!({});
    for (path, value) in values {
        *path.iter().fold(&mut tree, |table, key| &mut table[key]) = value.clone();
    }
    tree
}

/// Weakest first.
#[derive(Debug, Clone, Default)]
pub struct Layers(pub Vec<Layer>);

impl Layers {
    /// Each key that is set, with its winning value and that value's source.
    pub fn winners(&self) -> BTreeMap<&[String], (&Value, &str)> {
        // These three keys all choose an agent's model, so only the strongest source's choice counts.
        let chooses_model = |key: &[String]| matches!(key, [_, _, last] if ["model", "model_pool", "model_chain"].contains(&last.as_str()));
        let mut winners: BTreeMap<&[String], _> = BTreeMap::new();
        for layer in &self.0 {
            // The same holds for the two keys that define the checks.
            if layer.sets_gate() {
                winners.retain(|weaker, _| !defines_checks(weaker));
            }
            for key in layer.values.keys().filter(|key| chooses_model(key)) {
                winners.retain(|weaker, _| !(chooses_model(weaker) && weaker[1] == key[1]));
            }
            winners.extend(
                layer
                    .values
                    .iter()
                    .map(|(key, value)| (key.as_slice(), (value, layer.source.as_str()))),
            );
        }
        winners
    }

    /// The source that decides which checks there are.
    pub fn gate_source(&self) -> Option<&str> {
        let deciding = self.setting_a_gate().last();
        deciding.map(|layer| layer.source.as_str())
    }

    /// The layers that say which checks there are, weakest first.
    pub fn setting_a_gate(&self) -> impl Iterator<Item = &Layer> {
        self.0.iter().filter(|layer| layer.sets_gate())
    }

    /// The winning values, as nested tables.
    pub fn tree(&self) -> Value {
        tree(
            self.winners()
                .into_iter()
                .map(|(path, (value, _))| (path, value)),
        )
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings: Settings = serde_json::from_value(self.tree())?;
        // A flag adds to the accounts that the repository trusts.
        let trusted = self.0.iter().filter_map(|layer| {
            layer
                .values
                .get(&vec!["trusted_authors".to_owned()])?
                .as_array()
        });
        settings.trusted_authors = trusted
            .flatten()
            .filter_map(Value::as_str)
            .map(Into::into)
            .collect();
        settings.expand_home();
        settings.settle_gate()?;
        if settings.prompt_budget < SMALLEST_BUDGET {
            return Err(usage(
                format!(
                    "a prompt budget of {} bytes leaves no room for a diff",
                    settings.prompt_budget
                ),
                format!("set it to {SMALLEST_BUDGET} or more"),
            ));
        }
        Ok(settings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stronger_sources_win_key_by_key() {
        let file =
            b"\xef\xbb\xbfcoder = 'claude'\r\njobs = 1\r\ntimeout = 60\r\n[agents.antigravity]\r\nmodel = 'a'\r\npty = true";
        let variables = |name: &str| match name {
            "AGENT_LOOP_JOBS" => Some("2".into()),
            "AGENT_LOOP_REVIEWERS" => Some("codex, gemini".into()),
            "AGENT_LOOP_VERIFY_FINDINGS" => Some("1".into()),
            _ => None,
        };
        let flags = json!({"coder": null, "reviewers": [], "jobs": 3, "agents": {"antigravity": {"model_chain": ["b"]}}});
        let layers = Layers(vec![
            Layer::from_file("f", file).unwrap(),
            Layer::from_variables(variables).unwrap(),
            Layer::from_flags(flags),
        ]);
        let settings = layers.settings().unwrap();
        assert_eq!(
            (
                settings.coder.unwrap().agent.as_str(),
                settings.reviewers.len(),
                settings.jobs.unwrap().get()
            ),
            ("claude", 2, 3)
        );
        assert!(settings.verify_findings && settings.timeout.0.as_secs() == 60);
        assert_eq!(
            (
                settings.agents["antigravity"].model.as_deref(),
                settings.agents["antigravity"].pty
            ),
            (None, Some(true))
        );
    }
}
