//! Keeps the cards in step with branches and pull requests. It looks only when somebody reads the page, so an idle
//! server does nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::RunIndex;
use super::card::Card;
use super::outside::{Checkout, Outside, Watched};

/// A list waits this long for the look. What takes longer reaches the page as an event.
const PATIENCE: Duration = Duration::from_millis(40);
/// A pull request or issue is asked about this often at most.
const THREAD_INTERVAL: Duration = Duration::from_secs(120);
/// One look asks GitHub about this many pull requests and issues, the newest first.
const MOST_THREADS: usize = 20;

impl RunIndex {
    /// Newest first.
    pub async fn fresh_cards(self: &Rc<Self>) -> Vec<Rc<Card>> {
        let cards = self.cards();
        if self.is_looking.replace(true) {
            return cards;
        }
        let index = self.clone();
        let look = tokio::task::spawn_local(async move {
            index.look_at_checkouts(&cards).await;
            index.is_looking.set(false);
            index.look_at_threads(&cards).await;
        });
        let _ = tokio::time::timeout(PATIENCE, look).await;
        self.cards()
    }

    /// Looks at one run's checkout now. Its pull request or issue is looked at in the background.
    pub(super) async fn look_at(self: &Rc<Self>, name: &str) {
        let cards = Vec::from_iter(self.cards.borrow().get(name).cloned());
        self.look_at_checkouts(&cards).await;
        let index = self.clone();
        tokio::task::spawn_local(async move { index.look_at_threads(&cards).await });
    }

    async fn look_at_checkouts(&self, cards: &[Rc<Card>]) {
        let mut by_root: BTreeMap<&PathBuf, Vec<(&Card, Option<&String>)>> = BTreeMap::new();
        for card in cards {
            if let Some(Watched::Checkout { root, branch }) = &card.watched {
                by_root
                    .entry(root)
                    .or_default()
                    .push((card, branch.as_ref()));
            }
        }
        for (root, runs) in by_root {
            // A failure of git says nothing about the branch.
            let Ok(checkout) = Checkout::read(root).await else {
                continue;
            };
            for (card, branch) in runs {
                self.note(
                    card,
                    Outside::of_branch(checkout.as_ref(), branch, card.tip.as_ref()),
                );
            }
        }
    }

    async fn look_at_threads(&self, cards: &[Rc<Card>]) {
        let is_open_thread = |card: &&Rc<Card>| {
            matches!(card.watched, Some(Watched::Pull(..) | Watched::Issue(..)))
                && !card.running
                && !self.outside_of(&card.name).is_gone
        };
        for card in cards.iter().filter(is_open_thread).take(MOST_THREADS) {
            let last_asked = self.threads_asked.borrow().get(&card.name).copied();
            if last_asked.is_some_and(|time| time.elapsed() < THREAD_INTERVAL) {
                continue;
            }
            self.threads_asked
                .borrow_mut()
                .insert(card.name.clone(), Instant::now());
            let seen = match &card.watched {
                Some(Watched::Pull(pull, address)) => {
                    Outside::of_pull(&self.dirs, pull, address, card.tip.as_ref()).await
                }
                Some(Watched::Issue(issue, address)) => {
                    Outside::of_issue(&self.dirs, issue, address).await
                }
                Some(Watched::Checkout { .. }) | None => continue,
            };
            if let Ok(outside) = seen {
                self.note(card, outside);
            }
        }
    }

    /// Keeps what was seen, unless the run has moved on during the look.
    fn note(&self, card: &Card, seen: Outside) {
        let is_current = self
            .cards
            .borrow()
            .get(&card.name)
            .is_some_and(|now| now.updated_at == card.updated_at);
        if is_current && self.outside_of(&card.name) != seen {
            self.outside.borrow_mut().insert(card.name.clone(), seen);
            self.reread(&card.name);
        }
    }

    pub(super) fn outside_of(&self, name: &str) -> Outside {
        self.outside.borrow().get(name).cloned().unwrap_or_default()
    }
}
