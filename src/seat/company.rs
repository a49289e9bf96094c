//! Whose model answers for a seat. No seat is chosen to review the work of its own company.

use std::collections::BTreeSet;

use crate::text::pattern;

/// The words that name a family of models, and who makes it.
const FAMILIES: &[(&[&str], &str)] = &[
    (&["claude", "opus", "sonnet", "haiku"], "anthropic"),
    (&["gpt", "chatgpt", "codex"], "openai"),
    (&["gemini", "gemma"], "google"),
    (&["qwen", "qwq"], "alibaba"),
    (&["deepseek"], "deepseek"),
    (&["kimi"], "moonshot"),
    (&["glm"], "zhipu"),
    (&["grok"], "xai"),
    (&["llama", "codellama"], "meta"),
    (&["minimax"], "minimax"),
    (&["nemotron"], "nvidia"),
    (
        &["mistral", "mixtral", "codestral", "devstral", "magistral"],
        "mistral",
    ),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Company {
    /// In lower case. The settings call it `vendor`.
    Known(String),
    Unknown,
}

impl Company {
    pub(super) fn named(name: &str) -> Self {
        Self::Known(name.to_lowercase())
    }

    /// Known only if each model's name shows one maker, and all show the same. What stands before a `/` is whoever
    /// serves the model.
    pub(super) fn of_models<'a>(models: impl IntoIterator<Item = &'a str>) -> Self {
        let mut makers = BTreeSet::new();
        for model in models {
            let name = model.rsplit('/').next().unwrap_or(model).to_lowercase();
            let of_model = makers_in(&name);
            if of_model.is_empty() {
                return Self::Unknown;
            }
            makers.extend(of_model);
        }
        match Vec::from_iter(makers)[..] {
            [only] => Self::named(only),
            _ => Self::Unknown,
        }
    }

    /// An unknown company may be any.
    pub fn may_be(&self, other: &Self) -> bool {
        self == other || *self == Self::Unknown || *other == Self::Unknown
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Known(name) => Some(name),
            Self::Unknown => None,
        }
    }
}

fn makers_in(model: &str) -> Vec<&'static str> {
    let words: Vec<&str> = model.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let mut makers = Vec::new();
    for (family, maker) in FAMILIES {
        if family.iter().any(|word| words.contains(word)) {
            makers.push(*maker);
        }
    }
    if pattern!(r"^o[0-9](-|$)").is_match(model) {
        makers.push("openai");
    }
    makers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_company_is_known_only_from_names_that_show_one_maker() {
        for (models, company) in [
            ("anthropic/claude-sonnet-4-5", Some("anthropic")),
            ("openai/us.anthropic.claude-opus-4-v1:0", Some("anthropic")),
            ("github-copilot/GPT-5.1", Some("openai")),
            ("o3-mini", Some("openai")),
            ("$runtime|openai|qwen3-coder(openai)", Some("alibaba")),
            ("llama.cpp/gemma-3", Some("google")),
            ("gpt-5 gpt-5-codex", Some("openai")),
            ("opencode/big-pickle", None),
            ("anthropic/auto", None),
            ("octopus-2", None),
            ("deepseek-r1-distill-qwen-7b", None),
            ("gpt-5 kimi-k2", None),
            ("gpt-5 auto", None),
        ] {
            let found = Company::of_models(models.split(' '));
            assert_eq!(found.name(), company, "{models}");
        }
        assert_eq!(Company::of_models([]), Company::Unknown);
    }
}
