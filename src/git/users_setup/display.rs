//! Asks git how the user has it show a diff.

use std::path::Path;

use anyhow::Result;

use crate::git::command::Git;

/// How git would show a diff here.
#[derive(Debug, Clone)]
pub struct Display {
    /// A shell command.
    pub pager: Option<String>,
    pub colours: Option<DiffColours>,
}

/// Escape sequences.
#[derive(Debug, Clone)]
pub struct DiffColours {
    pub header: String,
    pub hunk: String,
    pub removed: String,
    pub added: String,
}

impl Display {
    /// `may_colour` is what the setting `auto` comes to.
    pub async fn at(dir: &Path, is_terminal: bool, may_colour: bool) -> Result<Self> {
        let git = Git::at(dir);
        let mut pager = None;
        if is_terminal {
            pager = git.read(["var", "GIT_PAGER"]).answer().await?;
        }
        let auto = may_colour.to_string();
        let wanted = git.read(["config", "--get-colorbool", "color.diff", &auto]);
        let colour = async |slot: &str, default: &str| {
            let key = format!("color.diff.{slot}");
            git.read(["config", "--get-color", &key, default])
                .text()
                .await
        };
        let mut colours = None;
        if wanted.text().await? == "true" {
            colours = Some(DiffColours {
                header: colour("meta", "bold").await?,
                hunk: colour("frag", "cyan").await?,
                removed: colour("old", "red").await?,
                added: colour("new", "green").await?,
            });
        }
        Ok(Self {
            pager: pager.filter(|command| command != "cat"),
            colours,
        })
    }
}
