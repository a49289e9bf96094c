//! The user's git settings that decide how a commit is made.

use anyhow::Result;

use crate::error::failure;
use crate::git::Repository;
use crate::git::command::{Config, Git};
use crate::store;

/// Who commits, how they sign, and what they ignore.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    pub(super) config: Config,
    /// The user's `.git/info/exclude`.
    pub(super) excludes: Vec<u8>,
    /// The filters, such as `lfs`, that the user's own commits go through.
    pub(super) filters: Vec<String>,
    /// The settings of the LFS filter. Without them, a file that was filled in would count as an edit.
    pub(super) lfs_filter: Config,
}

impl Identity {
    /// The settings that apply in the user's repository, or the global ones if there is no
    /// repository.
    pub async fn of(repository: Option<&Repository>) -> Result<Self> {
        let git = match repository {
            Some(repository) => repository.git.clone(),
            None => Git::users_defaults(),
        };
        let keys = r"^(user|author|committer|gpg)\.|^commit\.gpgsign$|^format\.signoff$|^core\.(excludesfile|autocrlf|eol)$|^filter\..*\.(clean|smudge|process)$";
        let (filters, mut config): (Config, Config) = git
            .config(&[], keys)
            .await?
            .into_iter()
            .partition(|(key, _)| key.starts_with("filter."));
        // git looks for a key's file from the top of the working tree, which for us is another.
        for (_, key) in config
            .iter_mut()
            .filter(|(name, _)| name == "user.signingkey")
        {
            let file = git.dir.join(&*key);
            if file.is_file() {
                *key = file.to_string_lossy().into_owned();
            }
        }
        let excludes = repository
            .map(|repository| store::read(&repository.common_dir.join("info/exclude")))
            .transpose()?;
        let mut lfs_filter = filters.clone();
        lfs_filter.retain(|(key, _)| key.starts_with("filter.lfs."));
        let filters = filters
            .iter()
            .filter_map(|(key, _)| {
                Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0.to_owned())
            })
            .collect();
        Ok(Self {
            config,
            excludes: excludes.flatten().unwrap_or_default(),
            filters,
            lfs_filter,
        })
    }

    /// If git knows no committer, uses the name and address in `fallback`, or fails without them.
    pub async fn or_else(mut self, fallback: Option<(String, String)>) -> Result<Self> {
        let known = Git::users_defaults()
            .read(["var", "GIT_COMMITTER_IDENT"])
            .config(&self.config)
            .answer()
            .await?
            .is_some();
        if known {
            return Ok(self);
        }
        match fallback {
            Some((name, email)) => self
                .config
                .extend([("user.name".into(), name), ("user.email".into(), email)]),
            None => {
                let hint = "set `git config --global user.name NAME` and `user.email ADDRESS`, or use --review-only";
                return Err(failure(
                    "git does not know who you are, so no fix could be committed",
                    hint,
                ));
            }
        }
        Ok(self)
    }

    /// For commits that go on no branch: nobody is asked for a name or a passphrase.
    pub async fn for_drafts(mut self) -> Result<Self> {
        self.config.push(("commit.gpgsign".into(), "false".into()));
        let fallback = ("agent-loop".into(), "agent-loop@example.invalid".into());
        self.or_else(Some(fallback)).await
    }

    pub fn name(&self) -> Option<&str> {
        self.value("user.name")
    }

    pub(super) fn value(&self, key: &str) -> Option<&str> {
        self.config
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }

    /// `Name <address>`.
    pub async fn committer(&self) -> Result<String> {
        let ask = Git::users_defaults().read(["var", "GIT_COMMITTER_IDENT"]);
        let dated = ask.config(&self.config).text().await?;
        Ok(dated
            .split_inclusive('>')
            .next()
            .unwrap_or_default()
            .to_owned())
    }

    pub fn signs_off(&self) -> bool {
        self.is_on("format.signoff")
    }

    pub(super) fn signs(&self) -> bool {
        self.is_on("commit.gpgsign")
    }

    fn is_on(&self, key: &str) -> bool {
        self.value(key).is_some_and(|value| {
            ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str())
        })
    }
}
