//! Where claude and codex keep their transcripts. No other file is ever read as one.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::Engine;
use super::transcript::{Heard, read_record};
use crate::process::environment::variable;
use crate::store;
use crate::text::{clip, one_line, tail};

/// Enough of a transcript's start to hold its folder and its first prompt.
const OPENING_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone)]
pub struct Homes {
    claude: PathBuf,
    codex: PathBuf,
}

/// A transcript in one of the homes. It need not exist yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Conversation {
    pub engine: Engine,
    pub path: PathBuf,
}

impl Homes {
    pub fn from_environment() -> Self {
        let home = |name: &str, folder: &str| {
            let path = variable(name).map_or_else(
                || etcetera::home_dir().unwrap_or_default().join(folder),
                Into::into,
            );
            resolved(&path).unwrap_or(path)
        };
        Self {
            claude: home("CLAUDE_CONFIG_DIR", ".claude"),
            codex: home("CODEX_HOME", ".codex"),
        }
    }

    fn root(&self, engine: Engine) -> PathBuf {
        let root = match engine {
            Engine::Claude => self.claude.join("projects"),
            Engine::Codex => self.codex.join("sessions"),
        };
        resolved(&root).unwrap_or(root)
    }

    /// A file for each claude that is running.
    pub(super) fn claude_processes(&self) -> PathBuf {
        self.claude.join("sessions")
    }

    pub fn claude_transcript(&self, dir: &Path, session: &str) -> PathBuf {
        let dir = dir.canonicalize().unwrap_or_else(|_| dir.into());
        let slug = dir
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        self.root(Engine::Claude)
            .join(slug)
            .join(format!("{session}.jsonl"))
    }

    /// `None` if the path, with its links followed, is not that of a transcript.
    pub fn conversation(&self, path: &Path) -> Option<Conversation> {
        let path = resolved(path)
            .filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"))?;
        let engine = [Engine::Claude, Engine::Codex]
            .into_iter()
            .find(|engine| path.starts_with(self.root(*engine)))?;
        // Opening a pipe would block.
        (path.is_file() || path.symlink_metadata().is_err())
            .then_some(Conversation { engine, path })
    }

    /// This agent's conversations, each with the time of its last change, newest first.
    pub fn recent(&self, engine: Engine) -> Vec<(Timestamp, Conversation)> {
        // Deeper files of claude are its subagents'.
        let depth = if engine == Engine::Claude { 2 } else { 4 };
        let paths = (0..depth).fold(vec![self.root(engine)], |paths, _| {
            paths
                .into_iter()
                .flat_map(|path| {
                    if path.is_dir() {
                        store::entries(&path)
                    } else {
                        vec![path]
                    }
                })
                .collect()
        });
        let dated = |path: PathBuf| {
            let metadata = path.symlink_metadata().ok().filter(|it| it.is_file())?;
            (path.extension()? == "jsonl").then_some((
                metadata.modified().ok()?.try_into().ok()?,
                Conversation { engine, path },
            ))
        };
        let mut found: Vec<_> = paths.into_iter().filter_map(dated).collect();
        found.sort_by_key(|(changed, _)| std::cmp::Reverse(*changed));
        found
    }
}

/// With links followed, as far as it exists. `None` for a path that is relative, or climbs out of what is missing.
fn resolved(path: &Path) -> Option<PathBuf> {
    let whole = || path.canonicalize().ok();
    let partly = || Some(resolved(path.parent()?)?.join(path.file_name()?));
    path.is_absolute().then(|| whole().or_else(partly))?
}

impl Conversation {
    /// What its CLI calls it.
    pub fn id(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        // codex puts a date before it.
        tail(&stem, uuid::fmt::Hyphenated::LENGTH)
            .trim_start_matches('-')
            .to_owned()
    }

    fn opening(&self) -> impl Iterator<Item = Value> {
        let lines = File::open(&self.path)
            .into_iter()
            .flat_map(|file| BufReader::new(file.take(OPENING_BYTES)).split(b'\n'));
        lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice(&line).ok())
    }

    /// The folder in which it began.
    pub fn dir(&self) -> Option<PathBuf> {
        self.opening().find_map(|record| {
            record["cwd"]
                .as_str()
                .or(record["payload"]["cwd"].as_str())
                .map(Into::into)
        })
    }

    /// The start of the first thing that a person said.
    pub fn title(&self) -> Option<String> {
        let heard = self
            .opening()
            .flat_map(|record| read_record(self.engine, &record));
        let prompts = heard.filter_map(|heard| {
            if let Heard::Prompt(text) = heard {
                Some(text)
            } else {
                None
            }
        });
        // The CLIs put their own notes in tags.
        prompts
            .map(|text| one_line(&text))
            .find(|text| !text.is_empty() && !text.starts_with(['<', '#']))
            .map(|text| clip(&text, 100))
    }
}
