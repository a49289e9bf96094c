//! Reads many files with few calls of git, in bounded memory.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::command::Git;
use super::contents::DIFF_LIMIT;
use super::{Checkout, Mirror};

impl Mirror {
    /// Hands each blob to `visit` with its id. A blob over the size limit of a diff is left out.
    pub async fn read_blobs(&self, ids: &[&str], visit: impl FnMut(&str, &[u8])) -> Result<()> {
        self.git.read_blobs(ids, visit).await
    }
}

impl Checkout {
    /// As [`Mirror::read_blobs`], for what has been staged here too.
    pub async fn read_blobs(&self, ids: &[&str], visit: impl FnMut(&str, &[u8])) -> Result<()> {
        self.git.read_blobs(ids, visit).await
    }
}

impl Git {
    pub async fn blob_sizes(&self, ids: &[&str]) -> Result<BTreeMap<String, usize>> {
        if ids.is_empty() {
            return Ok(BTreeMap::new());
        }
        let ask = self.read(["cat-file", "--batch-check"]);
        let listing = ask.bytes_for(ids.join("\n") + "\n").await?;
        let listing = String::from_utf8_lossy(&listing);
        let headers = listing.lines().filter_map(blob_header);
        Ok(headers.map(|(id, size)| (id.to_owned(), size)).collect())
    }

    async fn read_blobs(&self, ids: &[&str], mut visit: impl FnMut(&str, &[u8])) -> Result<()> {
        let mut sizes = self.blob_sizes(ids).await?;
        sizes.retain(|_, size| *size <= DIFF_LIMIT);
        if sizes.is_empty() {
            return Ok(());
        }
        let mut batch = String::new();
        let mut batch_size = 0;
        for (id, size) in sizes {
            if batch_size + size > DIFF_LIMIT {
                self.read_batch(&std::mem::take(&mut batch), &mut visit)
                    .await?;
                batch_size = 0;
            }
            batch += &format!("{id}\n");
            batch_size += size;
        }
        self.read_batch(&batch, &mut visit).await
    }

    async fn read_batch(&self, ids: &str, visit: &mut impl FnMut(&str, &[u8])) -> Result<()> {
        let output = self.read(["cat-file", "--batch"]).bytes_for(ids).await?;
        let mut rest = &output[..];
        while let Some(header_end) = memchr::memchr(b'\n', rest) {
            let header = String::from_utf8_lossy(&rest[..header_end]);
            let (id, size) =
                blob_header(&header).with_context(|| format!("git cat-file said `{header}`"))?;
            let (content, after) = rest[header_end + 1..]
                .split_at_checked(size)
                .context("git cat-file was cut off")?;
            visit(id, content);
            rest = after.strip_prefix(b"\n").unwrap_or(after);
        }
        Ok(())
    }
}

/// The id and the size in `ID blob SIZE`.
fn blob_header(line: &str) -> Option<(&str, usize)> {
    let (id, size) = line.split_once(" blob ")?;
    Some((id, size.parse().ok()?))
}
