//! Answers about commits that cannot change, so that git is started for each only once.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::hash::Hash;

use anyhow::Result;

/// With these, [`RecentOutputs`] takes 8 MB at most.
const MOST_OUTPUTS: usize = 8;
const LARGEST_OUTPUT: usize = 1 << 20;

pub(super) struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// An answer of `None` is not remembered, since a fetch may bring what was missing.
    pub async fn get_or(
        &self,
        key: K,
        ask: impl Future<Output = Result<Option<V>>>,
    ) -> Result<Option<V>> {
        let known = self.0.borrow().get(&key).cloned();
        if known.is_some() {
            return Ok(known);
        }
        let answer = ask.await?;
        if let Some(answer) = &answer {
            self.0.borrow_mut().insert(key, answer.clone());
        }
        Ok(answer)
    }
}

/// The latest outputs of git commands, by their arguments. Listings and diffs are too large to keep them all.
#[derive(Default)]
pub(super) struct RecentOutputs(RefCell<VecDeque<(Vec<OsString>, Vec<u8>)>>);

impl RecentOutputs {
    pub fn get(&self, arguments: &[OsString]) -> Option<Vec<u8>> {
        let outputs = self.0.borrow();
        let (_, output) = outputs.iter().find(|(known, _)| known == arguments)?;
        Some(output.clone())
    }

    pub fn keep(&self, arguments: Vec<OsString>, output: &[u8]) {
        if output.len() <= LARGEST_OUTPUT {
            let mut outputs = self.0.borrow_mut();
            outputs.truncate(MOST_OUTPUTS - 1);
            outputs.push_front((arguments, output.to_vec()));
        }
    }
}
