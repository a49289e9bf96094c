//! Gives a checkout what a clone has beyond the commit's own files: refs, submodules and LFS files.

mod lfs;
mod refs;
mod sources;
mod submodules;

use anyhow::Result;

pub use self::refs::{RefCopies, RefSource};
pub use self::sources::Sources;
use super::{Checkout, Mirror};
use crate::engine::Sha;

impl Mirror {
    /// Whether a checkout of `commit` has anything for [`Checkout::fill`] to fetch.
    pub async fn needs_filling(&self, commit: &Sha, base: &Sha) -> Result<bool> {
        Ok(submodules::are_declared(self, commit).await?
            || submodules::are_declared(self, base).await?
            || lfs::is_used(self, commit).await?)
    }
}

impl Checkout {
    /// Fills in the submodules and LFS files of `commit`, to which the checkout has just been reset.
    /// Addresses are taken from `base` and from the user's settings, never from `commit`.
    ///
    /// Returns a note on each thing that is left out because the user's own git leaves it out too.
    pub async fn fill(
        &self,
        mirror: &Mirror,
        commit: &Sha,
        base: &Sha,
        sources: &Sources,
    ) -> Result<Vec<String>> {
        let level = sources::Level {
            checkout: self,
            mirror,
            commit,
            base: Some(base),
            sources,
        };
        submodules::fill_with_lfs(&level).await
    }
}
