//! Every run on this machine, for the server. A run leaves a copy of its result and a log of its output in its
//! folder, and notifies the watchers. Neither file decides anything, so a failure to write one is ignored.

mod card;
mod changes;
mod commits;
mod detail;
mod excerpts;
mod last_result;
mod looking;
mod outside;
mod scores;
mod server_env;
mod steering;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use card::Card;
pub use changes::DiffRequest;
use outside::Outside;
use tokio::sync::broadcast;

use crate::error::missing;
use crate::store;
use crate::store::{Changes, Dirs, Journal, Watch};

/// Writes within this time are reported as one change.
const DEBOUNCE: Duration = Duration::from_millis(40);
/// A killed run notifies nobody, so running runs are checked this often.
const LIVENESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum News {
    Changed(Rc<Card>),
    Gone(String),
}

pub struct RunIndex {
    dirs: Dirs,
    cards: RefCell<BTreeMap<String, Rc<Card>>>,
    news: broadcast::Sender<News>,
    /// What was last seen of each run's branch or pull request.
    outside: RefCell<BTreeMap<String, Outside>>,
    threads_asked: RefCell<BTreeMap<String, Instant>>,
    is_looking: Cell<bool>,
}

impl RunIndex {
    /// Reads every run, and keeps up with them from then on.
    pub fn open(dirs: Dirs) -> Result<Rc<Self>> {
        store::create_dir(&dirs.runs())?;
        let watch = Watch::of(&[&dirs.runs()]);
        let index = Rc::new(Self {
            dirs,
            cards: RefCell::default(),
            news: broadcast::Sender::new(256),
            outside: RefCell::default(),
            threads_asked: RefCell::default(),
            is_looking: Cell::new(false),
        });
        index.cards();
        tokio::task::spawn_local(index.clone().follow_changes(watch));
        Ok(index)
    }

    pub fn subscribe(&self) -> broadcast::Receiver<News> {
        self.news.subscribe()
    }

    /// Newest first.
    fn cards(&self) -> Vec<Rc<Card>> {
        let mut new_names = self.names();
        new_names.retain(|name| !self.cards.borrow().contains_key(name));
        self.reread_with_dead(&new_names);
        let mut cards: Vec<_> = self.cards.borrow().values().cloned().collect();
        cards.sort_by_key(|card| std::cmp::Reverse(card.updated_at));
        cards
    }

    fn names(&self) -> BTreeSet<String> {
        let entries = std::fs::read_dir(self.dirs.runs())
            .into_iter()
            .flatten()
            .flatten();
        entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect()
    }

    /// The runs that were last seen running, and whose process is gone.
    fn dead_runs(&self) -> Vec<String> {
        let has_died = |card: &&Rc<Card>| {
            card.running && Journal::of(&self.dirs, &card.name).holder().is_none()
        };
        self.cards
            .borrow()
            .values()
            .filter(has_died)
            .map(|card| card.name.clone())
            .collect()
    }

    /// The runs whose folders have changed since `time`, for when the watch cannot name them.
    fn changed_since(&self, time: std::time::SystemTime) -> BTreeSet<String> {
        let is_changed = |name: &String| {
            self.dirs
                .runs()
                .join(name)
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
                .is_none_or(|changed| changed >= time)
        };
        self.names()
            .into_iter()
            .chain(self.cards.borrow().keys().cloned())
            .filter(is_changed)
            .collect()
    }

    /// Reads these runs again, and every run whose process has died.
    fn reread_with_dead(&self, names: &BTreeSet<String>) {
        for name in names.iter().chain(&self.dead_runs()) {
            self.reread(name);
        }
    }

    fn reread(&self, name: &str) {
        let news = match Card::read(&Journal::of(&self.dirs, name), &self.outside_of(name)) {
            Some(card) => {
                let card = Rc::new(card);
                self.cards.borrow_mut().insert(name.into(), card.clone());
                News::Changed(card)
            }
            None => {
                let was_listed = self.cards.borrow_mut().remove(name).is_some();
                if !was_listed {
                    return;
                }
                News::Gone(name.into())
            }
        };
        // Sending fails only if nobody is subscribed.
        let _ = self.news.send(news);
    }

    async fn follow_changes(self: Rc<Self>, mut watch: Watch) {
        let mut looked_at = std::time::SystemTime::now();
        loop {
            let is_any_running = self.cards.borrow().values().any(|card| card.running);
            let changes = tokio::select! {
                changes = watch.changes() => changes,
                () = tokio::time::sleep(LIVENESS_INTERVAL), if is_any_running => Changes::Of(BTreeSet::new()),
            };
            let since = std::mem::replace(&mut looked_at, std::time::SystemTime::now()) - DEBOUNCE;
            let names = match changes {
                Changes::Of(paths) => paths
                    .iter()
                    .filter_map(|path| Some(path.file_name()?.to_str()?.into()))
                    .collect(),
                Changes::Unknown => self.changed_since(since),
            };
            self.reread_with_dead(&names);
            tokio::time::sleep(DEBOUNCE).await;
        }
    }

    /// The name comes from a request, so it must name a run's folder and must not be a path.
    fn journal(&self, name: &str) -> Result<Journal> {
        let journal = Journal::of(&self.dirs, name);
        let is_run = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            && !name.is_empty()
            && journal.dir().is_dir();
        if !is_run {
            return Err(no_such_run(name));
        }
        Ok(journal)
    }
}

fn no_such_run(name: &str) -> anyhow::Error {
    missing(
        format!("there is no run {name}"),
        "GET /api/runs lists them",
    )
}
