//! Finds secrets, and removes them from text before it is stored, posted or printed.

mod home;
mod shapes;
mod strength;
#[cfg(test)]
mod tests;
mod variables;

use std::cmp::Reverse;

use secrecy::{ExposeSecret, SecretString};

pub use self::home::HomePath;
use self::strength::Strength;

const REDACTED: &str = "[redacted]";
/// Shorter values, such as `true`, would blank ordinary words.
const SHORTEST_SECRET: usize = 8;

/// The secret values that this process knows of.
#[derive(Default, Clone)]
pub struct Secrets {
    /// Longest first, so that a value inside another does not leave the rest of that one standing.
    values: Vec<SecretString>,
    home: HomePath,
}

impl Secrets {
    /// Collects the values of the variables whose names say that they are secret, and the passwords
    /// in the URLs and connection strings of any variable.
    pub fn from_variables(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut secrets = Self::default();
        for (name, value) in variables {
            for secret in variables::secrets_of(&name, &value) {
                secrets.add(&secret);
            }
        }
        secrets
    }

    /// The same for the text of a settings file, such as `.env`.
    pub fn from_file(text: &str) -> Self {
        Self::from_variables(variables::in_file(text))
    }

    /// Also has [`Self::scrub`] hide the home path. That is for text that will be posted.
    pub fn hiding(self, home: HomePath) -> Self {
        Self { home, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn extend(&mut self, more: Self) {
        for secret in more.values() {
            self.add(secret);
        }
    }

    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() < SHORTEST_SECRET
            || Strength::of(secret) == Strength::Stock
            || self.values().any(|known| known == secret)
        {
            return;
        }
        self.values.push(secret.into());
        self.values
            .sort_by_key(|value| Reverse(value.expose_secret().len()));
    }

    /// The known values and the unmistakable credentials in a file's text. No commit of ours may add one.
    /// A known value that could stand in code by chance, such as `swordfish`, does not count.
    pub fn found_in<'a>(&self, text: &'a str) -> Vec<&'a str> {
        self.values()
            .filter(|secret| Strength::of(secret) == Strength::Unique)
            .flat_map(|secret| text.matches(secret))
            .chain(shapes::credentials(text))
            .collect()
    }

    /// Replaces the known values, and anything shaped like a secret. Control characters go first,
    /// since dropping them later could join the halves of a secret.
    pub fn scrub(&self, text: &str) -> String {
        let text = self.values().fold(super::printable(text), |text, secret| {
            text.replace(secret, REDACTED)
        });
        self.home.hide(&shapes::replace(&text, REDACTED))
    }

    /// Whether scrubbing may have changed this text.
    pub fn may_have_changed(scrubbed: &str) -> bool {
        scrubbed.contains(REDACTED) || scrubbed.contains(home::STAND_IN)
    }

    fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(ExposeSecret::expose_secret)
    }
}
