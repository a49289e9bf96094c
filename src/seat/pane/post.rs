//! Sends a message to an agent in a pane. No key is ever sent without a look at the screen just before.

use std::fmt;
use std::time::Duration;

use anyhow::Result;

use super::screen;
use super::screen::Screen;
use crate::process::clock::{Instant, sleep};
use crate::process::tmux::Pane;
use crate::text::{clip, one_line, printable};

/// A terminal interface takes a key that follows others too closely for part of a paste.
const SETTLE: Duration = Duration::from_millis(250);
const BETWEEN_ENTERS: Duration = Duration::from_millis(400);
const ENTERS: usize = 5;
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub struct Message<'a> {
    /// Unique, so that the message can be found in a transcript or on a screen.
    pub tag: &'a str,
    pub text: &'a str,
}

impl Message<'_> {
    fn label(&self) -> String {
        format!("[agent-loop {}]", self.tag)
    }

    /// The text to paste. Escape sequences are removed, since one could end the paste and have the rest taken for keys.
    pub fn whole(&self) -> String {
        format!("{}\n{}\n", self.label(), printable(self.text).trim())
    }

    /// The last sentence is typed rather than pasted, since claude marks a paste as material that
    /// need not be the user's own wish.
    fn closing(&self) -> String {
        format!(" Please do as that says. {}", self.label())
    }

    fn is_in(&self, shown: &str) -> bool {
        one_line(shown).contains(&self.label())
    }
}

/// Why a message was not delivered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    /// The program has ended. This is the last thing that it printed.
    Ended(String),
    Busy,
    Shell,
    OtherProgram,
    Dialog(String),
    Limit(String),
    Draft,
    KeysDiverted,
    NoInputBox,
    NotTaken,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ended(last) if last.is_empty() => formatter.write_str("no longer runs the agent"),
            Self::Ended(last) => write!(
                formatter,
                "no longer runs the agent, which last said \"{last}\""
            ),
            Self::Busy => formatter.write_str("is busy"),
            Self::Shell => formatter.write_str("runs a shell, which would execute the text"),
            Self::OtherProgram => formatter.write_str("has another program in front of the agent"),
            Self::Dialog(line) => write!(
                formatter,
                "shows a menu or a prompt, which is yours to answer (\"{line}\")"
            ),
            Self::Limit(line) => write!(formatter, "shows a usage limit (\"{line}\")"),
            Self::Draft => formatter.write_str("has unsent text in its input box"),
            Self::KeysDiverted => {
                formatter.write_str("is in copy mode, or synchronized with other panes")
            }
            Self::NoInputBox => formatter.write_str("shows no input box"),
            Self::NotTaken => {
                formatter.write_str("has the message in its input box, and does not take it")
            }
        }
    }
}

/// What the pane shows, or why no key may go there.
async fn look(pane: &Pane) -> Result<Result<(Screen, String), Obstacle>> {
    let Some((pane, text)) = pane.look().await? else {
        return Ok(Err(Obstacle::Ended(String::new())));
    };
    let screen = screen::read(&pane, &text);
    let text = printable(&text);
    Ok(match screen {
        _ if pane.is_dead => Err(Obstacle::Ended(last_words(&text))),
        _ if pane.diverts_keys => Err(Obstacle::KeysDiverted),
        Screen::Shell => Err(Obstacle::Shell),
        Screen::Dialog(line) => Err(Obstacle::Dialog(line)),
        Screen::Limit(line) => Err(Obstacle::Limit(line)),
        Screen::Unknown => Err(Obstacle::NoInputBox),
        // A program that has printed nothing is still starting.
        _ if text.trim().is_empty() => Err(Obstacle::NoInputBox),
        screen => Ok((screen, text)),
    })
}

fn last_words(screen: &str) -> String {
    let is_agents = |row: &&str| !row.trim().is_empty() && !row.starts_with("Pane is dead");
    let rows: Vec<&str> = screen.lines().filter(is_agents).collect();
    clip(&one_line(&rows.join(" ")), 300)
}

/// Waits for what passes by itself: a program's start, a launcher script, a person's scrolling.
async fn look_patiently(
    pane: &Pane,
    patience: Duration,
) -> Result<Result<(Screen, String), Obstacle>> {
    let deadline = Instant::now() + patience;
    loop {
        match look(pane).await? {
            Err(Obstacle::NoInputBox | Obstacle::Shell | Obstacle::KeysDiverted)
                if Instant::now() < deadline => {}
            seen => return Ok(seen),
        }
        sleep(BETWEEN_LOOKS).await;
    }
}

/// What stands in the way of a message, once `patience` is used up.
pub async fn obstacle(pane: &Pane, patience: Duration) -> Result<Option<Obstacle>> {
    Ok(look_patiently(pane, patience).await?.err())
}

pub async fn is_busy(pane: &Pane) -> Result<bool> {
    Ok(matches!(look(pane).await?, Ok((Screen::Busy, _))))
}

/// Sends the message, or finishes sending it if an earlier try was cut short.
pub async fn send(
    pane: &Pane,
    message: &Message<'_>,
    patience: Duration,
) -> Result<Result<(), Obstacle>> {
    match look_patiently(pane, patience).await? {
        Err(obstacle) => return Ok(Err(obstacle)),
        Ok((Screen::Draft(draft), _)) if message.is_in(&draft) => {}
        Ok((Screen::Draft(_), _)) => return Ok(Err(Obstacle::Draft)),
        Ok((Screen::Busy, text)) if message.is_in(&text) => return Ok(Ok(())),
        // At any moment the agent may ask for an approval, which a letter or Enter would give.
        Ok((Screen::Busy, _)) => return Ok(Err(Obstacle::Busy)),
        // A program that only reads lines has no box to hold it.
        Ok((Screen::Ready, text)) if message.is_in(&text) => {}
        Ok(_) => {
            pane.paste_and_type(&message.whole(), &message.closing())
                .await?
        }
    }
    sleep(SETTLE).await;
    for entered in 0..=ENTERS {
        match look(pane).await? {
            Ok((Screen::Draft(_), _)) if entered == ENTERS => break,
            Ok((Screen::Draft(_), _)) => {}
            Ok(_) if entered == 0 => {}
            Err(obstacle)
                if entered == 0 || matches!(obstacle, Obstacle::Ended(_) | Obstacle::Shell) =>
            {
                return Ok(Err(obstacle));
            }
            // The box is empty, or the agent has gone on to ask something.
            Ok(_) | Err(_) => return Ok(Ok(())),
        }
        pane.press_enter().await?;
        sleep(BETWEEN_ENTERS).await;
    }
    Ok(Err(Obstacle::NotTaken))
}
