//! Asks git for the attributes that a commit gives to paths.

use std::collections::HashMap;

use anyhow::Result;

use super::Mirror;
use crate::engine::Sha;

impl Mirror {
    /// Whether the commit sets or unsets the attribute on each path. Paths with neither are left
    /// out.
    pub async fn attribute(
        &self,
        commit: &Sha,
        name: &str,
        paths: &[&str],
    ) -> Result<HashMap<String, bool>> {
        let entries = self
            .git
            .read(["ls-tree", "-r", "-z", commit.as_str()])
            .fields()
            .await?;
        let is_attributes = |entry: &&String| {
            entry.ends_with("\t.gitattributes") || entry.ends_with("/.gitattributes")
        };
        let attribute_files: String = entries
            .iter()
            .filter(is_attributes)
            .map(|entry| format!("{entry}\0"))
            .collect();
        if attribute_files.is_empty() {
            return Ok(HashMap::new());
        }
        // `check-attr --source` needs git 2.40, and an index of just these files works with any.
        let folder = tempfile::tempdir()?;
        let index = folder.path().join("index");
        let fill = self.git.read(["update-index", "-z", "--index-info"]);
        fill.env("GIT_INDEX_FILE", &index)
            .bytes_for(&attribute_files)
            .await?;
        let ask = self
            .git
            .read(["check-attr", "--cached", "--stdin", "-z", name])
            .without_own_attributes();
        let asked: String = paths.iter().map(|path| format!("{path}\0")).collect();
        let output = ask.env("GIT_INDEX_FILE", &index).bytes_for(&asked).await?;

        let output = String::from_utf8_lossy(&output);
        let fields: Vec<&str> = output.split_terminator('\0').collect();
        let mut values = HashMap::new();
        for answer in fields.chunks_exact(3) {
            match answer[2] {
                "set" | "true" => values.insert(answer[0].to_owned(), true),
                "unset" | "false" => values.insert(answer[0].to_owned(), false),
                _ => None,
            };
        }
        Ok(values)
    }
}
