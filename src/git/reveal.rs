//! Gives a diff to source that git calls binary: one NUL byte is enough for that, and UTF-16 has many.

use std::collections::HashMap;

use anyhow::Result;

use super::Mirror;
use crate::engine::diff::{Diff, FileDiff};
use crate::text::decode_file;

/// With one of these endings, git's word that a file is binary is taken without reading it.
const BINARY_ENDINGS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "webp", "avif", "heic", "bmp", "ico", "icns", "tif", "tiff", "psd", "pdf", "mp3",
    "mp4", "m4a", "mov", "webm", "wav", "ogg", "flac", "ttf", "otf", "woff", "woff2", "eot", "zip", "gz", "tgz", "bz2",
    "xz", "zst", "7z", "tar", "jar", "whl", "docx", "xlsx", "pptx", "exe", "dll", "so", "dylib", "a", "o", "class",
    "pyc", "wasm", "bin", "db", "sqlite", "parquet",
];

impl Mirror {
    pub(super) async fn with_text_revealed(&self, mut diff: Diff) -> Result<Diff> {
        let doubtful: Vec<&mut FileDiff> =
            diff.files.iter_mut().filter(|file| file.is_binary() && !has_binary_ending(&file.path)).collect();
        let ids: Vec<&str> = doubtful.iter().flat_map(|file| file.blobs()).collect();
        let mut texts: HashMap<String, String> = HashMap::new();
        let keep_text = |id: &str, bytes: &[u8]| texts.extend(as_text(bytes).map(|text| (id.to_owned(), text)));
        self.read_blobs(&ids, keep_text).await?;
        for file in doubtful {
            let text_of = |blob: &Option<String>| blob.as_ref().and_then(|id| texts.get(id)).map(String::as_str);
            let (old, new) = (text_of(&file.old_blob), text_of(&file.new_blob));
            let is_deleted_text = file.new_blob.is_none() && old.is_some();
            if new.is_some() || is_deleted_text {
                file.patch = text_patch(file, old.unwrap_or_default(), new.unwrap_or_default());
            }
        }
        Ok(diff)
    }
}

fn has_binary_ending(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| BINARY_ENDINGS.contains(&ending.to_lowercase().as_str()))
}

/// The content, if nine in ten of its characters other than NUL can be printed.
fn as_text(bytes: &[u8]) -> Option<String> {
    let text = decode_file(bytes);
    let nuls = text.matches('\0').count();
    let others = text.chars().count() - nuls;
    let is_noise = |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace() && *c != '\0');
    let noise = text.chars().filter(is_noise).count();
    if noise * 10 > others || (others == 0 && nuls > 0) {
        return None;
    }
    // So many are padding, or the halves of wide characters.
    let shown_as = if nuls * 2 > others { "" } else { "␀" };
    Some(text.replace('\0', shown_as))
}

fn text_patch(file: &FileDiff, old: &str, new: &str) -> String {
    let note = "This file is UTF-16 or holds NUL bytes, and is shown decoded.\n";
    let mut options = diffy::DiffOptions::new();
    options.set_original_filename(format!("a/{}", file.old_path())).set_modified_filename(format!("b/{}", file.path));
    let formatter = diffy::PatchFormatter::new().suppress_blank_empty(false);
    let hunks = format!("{note}{}", formatter.fmt_patch(&options.create_patch(old, new)));
    file.patch.split_inclusive('\n').map(|line| if line.starts_with("Binary files ") { &hunks } else { line }).collect()
}
