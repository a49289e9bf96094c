//! `plan.md`: the plan of `work`, as a file that the user may edit.

use std::path::Path;

use anyhow::Result;

use crate::engine::Sha;
use crate::engine::plan::subject_of;
use crate::store;
use crate::text::{Secrets, decode_file, pattern};

/// Writes the plan, and below it a line with the plan's hash. The hash tells an edited file from an outdated one.
pub fn write(file: &Path, plan: &str, hash: &Sha, revisions: &str) -> Result<()> {
    let text = format!(
        "{plan}\n\n<!-- agent-loop wrote plan {hash}. Edit only above this line. -->\n\n{revisions}"
    );
    store::write_atomically(file, text.as_bytes())
}

/// The plan in the file, if somebody has changed it to something other than the plan `current`.
pub fn edit_of(file: &Path, current: &Sha, secrets: &Secrets) -> Result<Option<String>> {
    let Some(bytes) = store::read(file)? else {
        return Ok(None);
    };
    let whole = decode_file(&bytes);
    let our_line = pattern!(r"(?m)^<!-- agent-loop wrote plan ([0-9a-f]{64})\b")
        .captures_iter(&whole)
        .last();
    let plan = match &our_line {
        Some(line) => &whole[..line.get_match().start()],
        None => whole.as_str(),
    };
    let hash = subject_of(&secrets.scrub(plan));
    let is_as_we_wrote_it = our_line.is_some_and(|line| line[1] == *hash.as_str());
    if hash == *current || is_as_we_wrote_it {
        return Ok(None);
    }
    Ok(Some(plan.to_owned()))
}
