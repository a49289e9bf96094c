//! The files in a flow's journal.

use anyhow::Result;

use crate::config::Layer;
use crate::engine::FlowId;
use crate::engine::flow::Flow;
use crate::error::missing;
use crate::store::{Dirs, Journal};

const FILE: &str = "flow";
/// `settings.json`: the untracked settings as they were when the flow began. The implementer can edit that file
/// later, and must not be able to choose its own reviewer and gate.
const OWN_SETTINGS: &str = "settings";

pub fn journal_of_flow(dirs: &Dirs, id: &FlowId) -> Journal {
    Journal::of(dirs, &format!("flow-{}", crate::store::slug(id.as_str())))
}

pub fn no_such_flow(id: &FlowId) -> anyhow::Error {
    missing(
        format!("there is no flow {id}"),
        "`agent-loop flow list` shows them",
    )
}

pub fn read_flow(journal: &Journal) -> Result<Option<Flow>> {
    journal.read(FILE)
}

pub fn write_flow(journal: &Journal, flow: &Flow) -> Result<()> {
    journal.write(FILE, flow)?;
    journal.notify_watchers();
    Ok(())
}

pub fn keep_settings(journal: &Journal, untracked: Option<Layer>) -> Result<()> {
    match untracked {
        Some(layer) => journal.write(OWN_SETTINGS, &layer.tree()),
        None => Ok(()),
    }
}

pub(super) fn kept_settings(journal: &Journal) -> Result<Option<Layer>> {
    let tree = journal.read(OWN_SETTINGS)?;
    Ok(tree.map(|tree| Layer::from_tree("your settings when the flow began", tree)))
}
