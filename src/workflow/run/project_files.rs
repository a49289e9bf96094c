//! Gathers a project's settings for the vendors' CLIs, from sources that the change cannot write.

use anyhow::Result;

use crate::seat::vendor::{ProjectFiles, VENDORS};
use crate::store;
use crate::text::decode_file;
use crate::workflow::targets::TargetCommon;

/// A file that git does not track is the user's own. Any other is read from the base. Without a clone, the user would
/// not have run the CLI in this project, so it has no such settings.
pub async fn read(common: &TargetCommon) -> Result<ProjectFiles> {
    let Some(repository) = &common.repository else {
        return Ok(ProjectFiles::default());
    };
    let mut project = ProjectFiles {
        root: repository.root().to_owned(),
        ..ProjectFiles::default()
    };
    let top_level = common.mirror.top_level(&common.base_tip).await?;
    for path in VENDORS.iter().flat_map(|vendor| vendor.project_files) {
        let in_clone = store::read(&repository.root().join(path)).unwrap_or_default();
        let bytes = if in_clone.is_some() && !repository.tracks(path).await? {
            in_clone
        } else if top_level.iter().any(|name| path.starts_with(name)) {
            common.mirror.file(&common.base_tip, path).await?
        } else {
            None
        };
        if let Some(bytes) = bytes {
            project.texts.insert(path, decode_file(&bytes));
        }
    }
    Ok(project)
}
