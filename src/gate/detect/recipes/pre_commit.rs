//! The hooks of pre-commit.

use crate::gate::detect::tree::Tree;

pub const FILE: &str = ".pre-commit-config.yaml";
pub const COMMAND: &str = "pre-commit run --all-files";

pub struct Hook {
    /// Named as the same tool is in a command.
    pub tool: String,
    /// The command of a hook that the project defines itself.
    pub entry: String,
}

pub fn hooks(tree: &Tree<'_>) -> Option<Vec<Hook>> {
    let settings = tree.yaml("", FILE);
    let repositories = settings["repos"].as_vec()?.iter();
    let hooks = repositories.filter_map(|repository| repository["hooks"].as_vec());
    let hooks = hooks.flatten().map(|hook| {
        let id = hook["id"].as_str().unwrap_or_default();
        let tool = match id.trim_start_matches("local-") {
            "ruff" | "ruff-check" => "ruff check",
            "ruff-format" => "ruff format",
            id => id,
        };
        Hook {
            tool: tool.into(),
            entry: hook["entry"].as_str().unwrap_or_default().into(),
        }
    });
    Some(hooks.collect())
}
