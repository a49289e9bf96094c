//! What a run's fixes may have changed in ways that passing tests would not show.

use anyhow::Result;

use crate::engine::bots::risk;
use crate::store::Journal;
use crate::workflow::session::Session;

/// `risks.json`: the risks that the host has declared.
const FILE: &str = "risks";

pub fn declared(journal: &Journal) -> Result<Vec<String>> {
    Ok(journal.read(FILE)?.unwrap_or_default())
}

pub fn declare(journal: &Journal, risks: &[String]) -> Result<()> {
    journal.write(FILE, &risks)
}

/// The declared risks, and those that the diffs of the fixes suggest.
pub async fn of_run(session: &Session) -> Result<Vec<String>> {
    let secrets = session.secrets();
    let mut risks = declared(&session.common().journal)?;
    for pair in session.state().rounds.windows(2) {
        let has_merged_the_base = pair[0].subject.base != pair[1].subject.base;
        if !has_merged_the_base
            && let Some(commits) = pair[1].fix.as_ref().and_then(|fix| fix.commits.as_ref())
            && session.common().mirror.has(&commits.to).await?
            && let Some(diff) = session
                .scope()
                .diff_since(&commits.from, &commits.to)
                .await?
        {
            risks.extend(risk::notes(&diff).iter().map(|note| secrets.scrub(note)));
        }
    }
    Ok(risks)
}
