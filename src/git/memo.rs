//! Answers about commits that cannot change, so that git is started for each only once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;

use anyhow::Result;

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
