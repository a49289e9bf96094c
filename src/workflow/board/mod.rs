//! Every run on this machine, for whoever watches. A run leaves a copy of its result and a log of its output in
//! its folder, and rings. Neither decides anything, so a failure to write them is passed over.

mod card;
mod detail;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
pub use card::Card;
use tokio::sync::broadcast;

use crate::error::missing;
use crate::store;
use crate::store::{Changes, Dirs, Journal, Watch};

/// A run's bursts of writes are told as one change.
const GATHER: Duration = Duration::from_millis(40);
/// A run that is killed rings no bell.
const BETWEEN_PULSES: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum News {
    Changed(Rc<Card>),
    Gone(String),
}

pub struct RunIndex {
    dirs: Dirs,
    cards: RefCell<BTreeMap<String, Rc<Card>>>,
    news: broadcast::Sender<News>,
}

impl RunIndex {
    /// Reads every run, and keeps up with them from then on.
    pub fn open(dirs: Dirs) -> Result<Rc<Self>> {
        store::create_dir(&dirs.runs())?;
        let watch = Watch::of(&[&dirs.runs()]);
        let board = Rc::new(Self {
            dirs,
            cards: RefCell::default(),
            news: broadcast::Sender::new(256),
        });
        board.cards();
        tokio::task::spawn_local(board.clone().keep_up(watch));
        Ok(board)
    }

    pub fn subscribe(&self) -> broadcast::Receiver<News> {
        self.news.subscribe()
    }

    /// Newest first.
    pub fn cards(&self) -> Vec<Rc<Card>> {
        let names = self.names();
        let is_new = |name: &&String| !self.cards.borrow().contains_key(*name);
        names
            .iter()
            .filter(is_new)
            .chain(&self.vanished())
            .for_each(|name| self.reread(name));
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
    fn vanished(&self) -> Vec<String> {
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

    /// Where changes are not told one by one.
    fn changed_since(&self, time: std::time::SystemTime) -> BTreeSet<String> {
        let is_changed = |name: &String| {
            self.dirs
                .runs()
                .join(name)
                .metadata()
                .and_then(|it| it.modified())
                .ok()
                .is_none_or(|changed| changed >= time)
        };
        self.names()
            .into_iter()
            .chain(self.cards.borrow().keys().cloned())
            .filter(is_changed)
            .collect()
    }

    fn reread(&self, name: &str) {
        let news = match Card::read(&Journal::of(&self.dirs, name)).map(Rc::new) {
            Some(card) => {
                self.cards.borrow_mut().insert(name.into(), card.clone());
                Some(News::Changed(card))
            }
            None => self
                .cards
                .borrow_mut()
                .remove(name)
                .map(|_| News::Gone(name.into())),
        };
        let _ = news.map(|news| self.news.send(news));
    }

    async fn keep_up(self: Rc<Self>, mut watch: Watch) {
        let mut looked_at = std::time::SystemTime::now();
        loop {
            let is_any_running = self.cards.borrow().values().any(|card| card.running);
            let changes = tokio::select! {
                changes = watch.changes() => changes,
                () = tokio::time::sleep(BETWEEN_PULSES), if is_any_running => Changes::Of(BTreeSet::new()),
            };
            let since = std::mem::replace(&mut looked_at, std::time::SystemTime::now()) - GATHER;
            let names = match changes {
                Changes::Of(paths) => paths
                    .iter()
                    .filter_map(|path| Some(path.file_name()?.to_str()?.into()))
                    .collect(),
                Changes::Unknown => self.changed_since(since),
            };
            names
                .iter()
                .chain(&self.vanished())
                .for_each(|name| self.reread(name));
            tokio::time::sleep(GATHER).await;
        }
    }

    /// The name comes from a request, so it must be that of an entry, and no path.
    fn journal(&self, name: &str) -> Result<Journal> {
        let journal = Journal::of(&self.dirs, name);
        let is_run = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
            && !name.is_empty()
            && journal.dir().is_dir();
        is_run.then_some(journal).ok_or_else(|| no_such_run(name))
    }
}

fn no_such_run(name: &str) -> anyhow::Error {
    missing(
        format!("there is no run {name}"),
        "GET /api/runs lists them",
    )
}
