//! A flow in memory, kept in step with its file.

use std::cell::RefCell;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::engine::flow::Flow;
use crate::store::Journal;
use crate::workflow::targets::{implementer_of, write_flow};

pub(super) struct StoredFlow {
    journal: Journal,
    flow: RefCell<Flow>,
    changed: Notify,
}

impl StoredFlow {
    pub fn new(journal: Journal, flow: Flow) -> Self {
        Self {
            journal,
            flow: flow.into(),
            changed: Notify::new(),
        }
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    pub fn created_at(&self) -> Timestamp {
        self.flow.borrow().created_at
    }

    /// Whether the flow is not over, and its implementer writes this transcript.
    pub fn is_open_with(&self, transcript: &Path) -> bool {
        let flow = self.flow.borrow();
        !flow.state.is_over() && flow.implementer_path == transcript
    }

    /// Waits until the flow has been updated.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    pub fn get(&self) -> Flow {
        self.flow.borrow().clone()
    }

    /// A change that cannot be saved does not happen.
    pub fn update<T>(&self, change: impl FnOnce(&mut Flow) -> T) -> Result<T> {
        let mut flow = self.get();
        let result = change(&mut flow);
        if flow != *self.flow.borrow() {
            write_flow(&self.journal, &flow)?;
            self.flow.replace(flow);
            self.changed.notify_one();
        }
        Ok(result)
    }
}

/// A flow as the API shows it.
pub fn as_json(flow: &Flow, journal: &Journal) -> Value {
    let mut shown = json!(flow);
    if let Some(keys) = shown.as_object_mut() {
        keys.remove("bookmarks");
    }
    shown["run"] = json!(journal.name());
    let mut implementer = implementer_of(flow);
    implementer.model = flow.implementer_model.clone().or(implementer.model);
    shown["implementer"] = json!(implementer);
    shown["waysOn"] = json!(flow.ways_on());
    shown
}
