//! Removes secrets from text before it is stored, posted or printed.

use secrecy::{ExposeSecret, SecretString};

use super::pattern;

const REDACTED: &str = "[redacted]";
/// Shorter values, such as `true`, would blank ordinary words.
const SHORTEST_SECRET: usize = 8;

/// The secret values that this process knows of.
#[derive(Default, Clone)]
pub struct Secrets(Vec<SecretString>);

impl Secrets {
    /// Collects the values of the variables whose names say that they are secret.
    pub fn from_variables(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in variables {
            let name = name.to_uppercase();
            let says_secret = ["TOKEN", "KEY", "SECRET", "PASSWORD", "PASSWD", "_PAT"]
                .iter()
                .any(|end| name.ends_with(end));
            if says_secret && !value.starts_with('/') {
                secrets.add(&value);
            }
        }
        secrets
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn add(&mut self, secret: &str) {
        if secret.trim().len() >= SHORTEST_SECRET {
            self.0.push(secret.trim().into());
        }
    }

    /// Replaces the known values, and anything shaped like a token. Control characters go first,
    /// since dropping them later could join the halves of a secret.
    pub fn scrub(&self, text: &str) -> String {
        let text = self.0.iter().fold(super::printable(text), |text, secret| {
            text.replace(secret.expose_secret(), REDACTED)
        });
        let shapes = pattern!(concat!(
            r"(?-u:\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|sk-[\w-]{20,}|AIza[\w-]{30,}|ya29\.[\w-]{20,}",
            r"|(?:AKIA|ASIA)[A-Z0-9]{16}|xox[abprs]-[\w-]{10,}|npm_[A-Za-z0-9]{30,}|glpat-[\w-]{20,}",
            r"|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+))",
            r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\r\n\\ ]*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
        ));
        let text = shapes.replace_all(&text, REDACTED);
        pattern!(r"(https?://[A-Za-z0-9._~-]+:)[A-Za-z0-9._~%-]+@")
            .replace_all(&text, "$1[redacted]@")
            .into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_values_and_token_shapes_are_scrubbed() {
        let variables = [
            ("DEPLOY_TOKEN", "hunter2hunter2"),
            ("HOME", "somewhere-else"),
            ("USE_KEY", "true"),
        ];
        let secrets =
            Secrets::from_variables(variables.map(|(name, value)| (name.into(), value.into())));
        let token = format!("ghp_{}", "a".repeat(36));
        assert_eq!(
            secrets.scrub(&format!(
                "hunter2hunter2 {token} https://me:pw@host somewhere-else true task-list-of-things-to-do-now"
            )),
            "[redacted] [redacted] https://me:[redacted]@host somewhere-else true task-list-of-things-to-do-now"
        );
    }
}
