//! The commands that a result can name as the next step.

use serde::{Deserialize, Serialize};

use crate::text::shell_join;

/// Command lines for one target.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commands {
    /// The command that goes on with the run.
    pub again: String,
    /// The command that has the coder answer the findings.
    pub fix: String,
    /// The command for the whole loop. Only that command hands a failed gate to the coder.
    pub whole: String,
    /// `agent-loop decide`, with the flags that name a target on GitHub or a flow.
    pub decide: String,
    /// The flags that name a local target, with a leading blank. They are long, so they come after the decision.
    #[serde(skip)]
    pub local_target: String,
    /// The command that takes an approved plan, or a new pull request, further.
    #[serde(default)]
    pub onward: Option<String>,
    /// The text is for a comment on GitHub, which says in its own way how to rule.
    #[serde(skip)]
    pub is_for_comment: bool,
}

impl Commands {
    pub fn all(command: &str) -> Self {
        Self {
            again: command.into(),
            fix: command.into(),
            whole: command.into(),
            ..Self::default()
        }
    }

    pub fn skip_damage(&self) -> String {
        self.deciding("--skip-damaged")
    }

    /// The `decide` command with these arguments.
    pub fn deciding(&self, decision: &str) -> String {
        format!("{} {decision}{}", self.decide, self.local_target)
    }
}

/// The command with this value for the flag, in place of any that it had. `command` is one that we wrote, so each flag
/// has its long name.
pub fn with_flag(command: &str, flag: &str, value: &str) -> String {
    let mut words = shell_words::split(command).unwrap_or_default();
    let end_of_flags = words.iter().position(|word| word == "--");
    let positionals = words.split_off(end_of_flags.unwrap_or(words.len()));
    let plural = format!("{flag}s");
    let mut kept = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        if word == flag {
            words.next();
        } else if word == plural {
            while words.next_if(|next| !next.starts_with('-')).is_some() {}
        } else {
            kept.push(word);
        }
    }
    shell_join([kept, vec![flag.into(), value.into()], positionals].concat())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_flag_takes_the_place_of_those_that_were_typed() {
        for (typed, changed) in [
            ("review", "review --reviewer x"),
            (
                "review --reviewer a main --reviewer b",
                "review main --reviewer x",
            ),
            (
                "review --reviewers a b --json -- main",
                "review --json --reviewer x -- main",
            ),
        ] {
            assert_eq!(super::with_flag(typed, "--reviewer", "x"), changed);
        }
    }
}
