//! A remote repository, and the credentials for it.

use std::path::Path;

use anyhow::{Result, anyhow};
use secrecy::{ExposeSecret, SecretString};

use super::command::{Config, Git, GitCommand};
use crate::text::Secrets;

const TOKEN_VARIABLE: &str = "AGENT_LOOP_GIT_TOKEN";
/// The settings that say how a remote is reached.
pub(super) const TRANSPORT_KEYS: &str = r"^(http|url|credential|ssh|protocol)\.|^core\.(sshcommand|askpass|gitproxy)$|^safe\.directory$";

#[derive(Clone, Default)]
pub struct Remote {
    pub url: String,
    /// The transport settings as they apply in the user's checkout. With no checkout, those for all repositories are used.
    pub config: Option<Config>,
    /// Tried if the remote refuses the user's own credentials.
    pub token: Option<SecretString>,
    /// The remote is the user's checkout, which git has already accepted as a safe directory.
    pub is_own: bool,
}

/// Remotes are equal if their URLs are, whatever their credentials.
impl PartialEq for Remote {
    fn eq(&self, other: &Self) -> bool {
        self.url == other.url
    }
}

impl Eq for Remote {}

impl Remote {
    /// A repository of the user's or of ours on this machine, as a source to fetch from.
    pub(super) fn local(folder: &Path) -> Self {
        Self {
            url: folder.to_string_lossy().into_owned(),
            config: Some(vec![("safe.directory".into(), "*".into()), allow_paths()]),
            token: None,
            is_own: true,
        }
    }

    /// Another repository, reached with the same settings. The token goes to no other host.
    pub(super) fn at(&self, url: String) -> Self {
        let mut other = Self {
            url,
            ..self.clone()
        };
        if other.origin() != self.origin() {
            other.token = None;
        }
        other
    }

    pub(super) async fn call(&self, build: impl Fn() -> GitCommand) -> Result<String> {
        let stall_limit = [
            ("http.lowSpeedLimit".into(), "1".into()),
            ("http.lowSpeedTime".into(), "60".into()),
        ];
        let transport = match &self.config {
            Some(config) => config.clone(),
            None => Git::users_defaults().config(&[], TRANSPORT_KEYS).await?,
        };
        let call = || {
            build()
                .config(&stall_limit)
                .config(&transport)
                .env("GCM_INTERACTIVE", "never")
        };
        let mut result = call().text().await;
        if let (Err(error), Some(token)) = (&result, &self.token)
            && is_refusal(&error.to_string())
        {
            // The empty value drops the user's helpers, which would otherwise store our token.
            let helper = format!(
                "!f() {{ echo username=x-access-token; echo \"password=${TOKEN_VARIABLE}\"; }}; f"
            );
            let config = [
                ("credential.helper".into(), String::new()),
                (format!("credential.{}.helper", self.origin()), helper),
            ];
            result = call()
                .config(&config)
                .env(TOKEN_VARIABLE, token.expose_secret())
                .text()
                .await;
        }
        // git repeats the URL, which may hold a password.
        result.map_err(|error| anyhow!(Secrets::default().scrub(&format!("{error:#}"))))
    }

    /// git checks the owner again under the name of the `.git` folder, which `safe.directory` for
    /// the checkout does not cover.
    pub(super) fn fetch_args(&self) -> &'static [&'static str] {
        if self.is_own {
            &["--upload-pack=git -c 'safe.directory=*' upload-pack"]
        } else {
            &[]
        }
    }

    fn origin(&self) -> String {
        url::Url::parse(&self.url).map_or_else(
            |_| self.url.clone(),
            |url| url.origin().ascii_serialization(),
        )
    }

    /// Whether an error of a fetch or push is a refusal of access, rather than an outage.
    pub fn refused(error: &anyhow::Error) -> bool {
        is_refusal(&error.to_string())
    }
}

/// The setting that lets git fetch from a folder. The user's may forbid that for the sake of foreign submodules.
pub(super) fn allow_paths() -> (String, String) {
    ("protocol.file.allow".into(), "always".into())
}

fn is_refusal(message: &str) -> bool {
    [
        "could not read Username",
        "could not read Password",
        "Authentication failed",
        "error: 401",
        "error: 403",
        "Permission",
        "not found",
    ]
    .iter()
    .any(|sign| message.contains(sign))
}
