//! The questions that `init` asks on a terminal.

use std::io::Write;

use anyhow::Result;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, BufReader, Lines};

use super::profile::table;
use crate::config::{CheckSpec, NamedAgents, SeatSpec};
use crate::error::failure;
use crate::gate::detect::Detection;
use crate::text::{list, list_with, printable};
use crate::workflow::admin::agent_choice::{AgentOffer, with_hint};
use crate::workflow::admin::profile::Preset;

pub struct Dialogue {
    input: Lines<Box<dyn AsyncBufRead + Unpin>>,
    screen: Box<dyn Write>,
}

pub enum ChecksAnswer {
    Preset(Preset),
    Own(CheckSpec),
}

impl Dialogue {
    pub fn on_terminal() -> Self {
        Self::new(BufReader::new(tokio::io::stdin()), anstream::stderr())
    }

    fn new(input: impl AsyncBufRead + Unpin + 'static, screen: impl Write + 'static) -> Self {
        let input: Box<dyn AsyncBufRead + Unpin> = Box::new(input);
        Self {
            input: input.lines(),
            screen: Box::new(screen),
        }
    }

    pub async fn checks(&mut self, detection: &Detection) -> Result<ChecksAnswer> {
        match &Preset::All.checks(detection)[..] {
            [] => self.say("No tests were detected.\n"),
            checks => self.say(&format!("Detected:\n{}", table(checks))),
        }
        self.say("What must pass before a change is ready?");
        let presets = Preset::offered(detection);
        for (preset, number) in presets.iter().zip(1..) {
            self.say(&format!("  {number}. {}", label(*preset, detection)));
        }
        let own_number = presets.len() + 1;
        self.say(&format!("  {own_number}. A command of my own"));

        loop {
            let choice = self.answer("Choice [1]:").await?;
            let number = if choice.is_empty() {
                1
            } else {
                choice.parse().unwrap_or(0)
            };
            if (1..own_number).contains(&number) {
                return Ok(ChecksAnswer::Preset(presets[number - 1]));
            }
            if number == own_number {
                let command = self.answer("Command:").await?;
                if !command.is_empty() {
                    return Ok(ChecksAnswer::Own(CheckSpec::new("test", command)));
                }
            } else {
                self.say(&format!("Type a number from 1 to {own_number}."));
            }
        }
    }

    pub async fn hooks(&mut self) -> Result<bool> {
        self.say("\nThis repository has git hooks.");
        self.yes_or_no("Must each fix pass them? [Y/n]", true).await
    }

    /// An empty answer names nobody, so that a teammate with other agents can use the same file.
    pub async fn agents(&mut self, offer: &AgentOffer<'_>) -> Result<NamedAgents> {
        let installed = list_with("and", &offer.installed);
        self.say(&format!(
            "\nInstalled: {installed}. Enter saves no name, and each run then chooses as shown."
        ));
        let mut named = NamedAgents::default();
        let question = format!("Who writes the fixes? [{}]", offer.default_coder());
        named.coder = loop {
            match &self.agent_list(&question, offer).await?[..] {
                [] => break None,
                [coder] => break Some(coder.clone()),
                _ => self.say("Name one agent."),
            }
        };
        let reviewer = offer.default_reviewer(&named).await;
        let question = format!("Who reviews? Name one or more. [{reviewer}]");
        named.reviewers = self.agent_list(&question, offer).await?;
        Ok(named)
    }

    pub async fn skill(&mut self, agents: &[&str]) -> Result<bool> {
        let agents = list_with("and", agents);
        self.say(&format!(
            "\nA skill in this repository teaches {agents} to run agent-loop for you."
        ));
        self.yes_or_no("Install it? [y/N]", false).await
    }

    async fn agent_list(
        &mut self,
        question: &str,
        offer: &AgentOffer<'_>,
    ) -> Result<Vec<SeatSpec>> {
        loop {
            let answer = self.answer(question).await?;
            let names = answer.split([' ', ',']).filter(|name| !name.is_empty());
            match names.map(|name| offer.read(name)).collect() {
                Ok(agents) => return Ok(agents),
                Err(error) => self.say(&printable(&with_hint(&error))),
            }
        }
    }

    async fn yes_or_no(&mut self, question: &str, default: bool) -> Result<bool> {
        loop {
            match self.answer(question).await?.to_lowercase().as_str() {
                "" => return Ok(default),
                "y" | "yes" => return Ok(true),
                "n" | "no" => return Ok(false),
                _ => self.say("Answer y or n."),
            }
        }
    }

    fn say(&mut self, text: &str) {
        let _ = writeln!(self.screen, "{text}");
    }

    async fn answer(&mut self, question: &str) -> Result<String> {
        let _ = write!(self.screen, "{question} ");
        match self.input.next_line().await? {
            Some(line) => Ok(line.trim().to_owned()),
            None => Err(failure(
                "no choice was made, and nothing is written",
                "run it again, or with --yes",
            )),
        }
    }
}

fn label(preset: Preset, detection: &Detection) -> String {
    match preset {
        Preset::All => "All of these".into(),
        Preset::Tests => printable(&format!(
            "Tests only: {}",
            commands(&preset.checks(detection))
        )),
        Preset::Skip => "Nothing: run no tests".into(),
    }
}

pub fn commands(checks: &[CheckSpec]) -> String {
    list(checks.iter().map(|check| &check.command))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gate::detect::detect;

    #[tokio::test]
    async fn the_menu_asks_until_it_has_an_answer() {
        let detection = detect(&["go.mod".into()], async |_| None).await;
        for (typed, chosen) in [
            ("\n", "go test ./..., go vet ./..."),
            ("0\nwhat\n2\n", "go test ./..."),
            ("3\n", "skip"),
            ("4\n\n4\nmake check\n", "make check"),
            ("9\n", "none"),
        ] {
            let mut dialogue = Dialogue::new(typed.as_bytes(), std::io::sink());
            let said = match dialogue.checks(&detection).await {
                Ok(ChecksAnswer::Preset(Preset::Skip)) => "skip".into(),
                Ok(ChecksAnswer::Preset(preset)) => commands(&preset.checks(&detection)),
                Ok(ChecksAnswer::Own(check)) => check.command,
                Err(_) => "none".into(),
            };
            assert_eq!(said, chosen);
        }
    }
}
