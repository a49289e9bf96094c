//! Where the engines keep their transcripts. No other file is ever read as a transcript.

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::engine::Engine;
use crate::process::environment::variable;
use crate::seat::vendor::Heard;
use crate::store;
use crate::text::{clip, one_line, tail};

/// Enough of a transcript's start to hold its folder and its first prompt.
const OPENING_BYTES: u64 = 1 << 20;

/// Each engine's own folder.
#[derive(Debug, Clone)]
pub struct Homes(Vec<(Engine, PathBuf)>);

/// A transcript in one of the homes. It need not exist yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Conversation {
    pub engine: Engine,
    pub path: PathBuf,
}

impl Homes {
    pub fn from_environment() -> Self {
        Self(
            Engine::all()
                .map(|engine| (engine, home_of(engine)))
                .collect(),
        )
    }

    pub(super) fn home(&self, engine: Engine) -> &Path {
        let found = self.0.iter().find(|(known, _)| *known == engine);
        let (_, home) = found.expect("every engine has a home");
        home
    }

    /// The folder that holds the engine's transcripts.
    pub(super) fn transcripts(&self, engine: Engine) -> PathBuf {
        let folder = self.home(engine).join(engine.support.transcripts_folder);
        resolved(&folder).unwrap_or(folder)
    }

    /// `None` if the path, with its links followed, is not that of a transcript.
    pub fn conversation(&self, path: &Path) -> Option<Conversation> {
        let path = resolved(path)
            .filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"))?;
        let engine = Engine::all().find(|engine| path.starts_with(self.transcripts(*engine)))?;
        // Opening a pipe would block.
        (path.is_file() || path.symlink_metadata().is_err())
            .then_some(Conversation { engine, path })
    }

    /// This agent's conversations, each with the time of its last change, newest first.
    pub fn recent(&self, engine: Engine) -> Vec<(Timestamp, Conversation)> {
        let mut paths = vec![self.transcripts(engine)];
        for _ in 0..engine.support.transcripts_depth {
            paths = paths.into_iter().flat_map(entries_or_itself).collect();
        }
        let dated = |path: PathBuf| {
            let metadata = path.symlink_metadata().ok().filter(Metadata::is_file)?;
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

fn home_of(engine: Engine) -> PathBuf {
    let path = match engine.vendor.home_variable.and_then(variable) {
        Some(moved) => PathBuf::from(moved),
        None => etcetera::home_dir()
            .unwrap_or_default()
            .join(engine.support.home_folder),
    };
    resolved(&path).unwrap_or(path)
}

fn entries_or_itself(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        store::entries(&path)
    } else {
        vec![path]
    }
}

/// The path with links followed, as far as it exists. `None` if it is relative, or has `..` after a missing folder.
fn resolved(path: &Path) -> Option<PathBuf> {
    if !path.is_absolute() {
        return None;
    }
    if let Ok(whole) = path.canonicalize() {
        return Some(whole);
    }
    Some(resolved(path.parent()?)?.join(path.file_name()?))
}

impl Conversation {
    /// The conversation's id, as its CLI knows it.
    pub fn id(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        // A file's name may have a date before the id.
        tail(&stem, uuid::fmt::Hyphenated::LENGTH)
            .trim_start_matches('-')
            .to_owned()
    }

    fn first_records(&self) -> impl Iterator<Item = Value> {
        let lines = File::open(&self.path)
            .into_iter()
            .flat_map(|file| BufReader::new(file.take(OPENING_BYTES)).split(b'\n'));
        lines
            .map_while(Result::ok)
            .filter_map(|line| serde_json::from_slice(&line).ok())
    }

    /// The folder in which the conversation began.
    pub fn dir(&self) -> Option<PathBuf> {
        self.first_records().find_map(|record| {
            record["cwd"]
                .as_str()
                .or(record["payload"]["cwd"].as_str())
                .map(Into::into)
        })
    }

    /// The start of the first thing that a person said.
    pub fn title(&self) -> Option<String> {
        let heard = self
            .first_records()
            .flat_map(|record| (self.engine.support.read_record)(&record));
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
