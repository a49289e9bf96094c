//! Gives a diff to source that git calls binary: one NUL byte is enough for that, and UTF-16 has
//! many.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::Mirror;
use crate::engine::diff::{Diff, FileDiff};
use crate::text::decode_file;

/// A file with one of these endings that git calls binary is not read.
const BINARY_ENDINGS: &[&str] = &[
    "png", "jpg", "jpeg", "gif", "webp", "avif", "heic", "bmp", "ico", "icns", "tif", "tiff",
    "psd", "pdf", "mp3", "mp4", "m4a", "mov", "webm", "wav", "ogg", "flac", "ttf", "otf", "woff",
    "woff2", "eot", "zip", "gz", "tgz", "bz2", "xz", "zst", "7z", "tar", "jar", "whl", "docx",
    "xlsx", "pptx", "exe", "dll", "so", "dylib", "a", "o", "class", "pyc", "wasm", "bin", "db",
    "sqlite", "parquet",
];

/// A file with one of these endings is shown as text, whatever bytes it holds.
const SOURCE_ENDINGS: &[&str] = &[
    "c", "h", "cc", "cpp", "hpp", "cs", "go", "java", "kt", "js", "jsx", "mjs", "tsx", "php", "pl",
    "py", "rb", "rs", "swift", "sql", "sh", "bash", "bat", "cmd", "ps1", "rc", "reg", "vb", "vbs",
    "html", "xml", "json", "yml", "yaml",
];

impl Mirror {
    pub(super) async fn with_text_revealed(&self, mut diff: Diff) -> Result<Diff> {
        let doubtful: Vec<&mut FileDiff> = diff
            .files
            .iter_mut()
            .filter(|file| file.is_binary() && !has_ending(&file.path, BINARY_ENDINGS))
            .collect();
        let ids: Vec<&str> = doubtful.iter().flat_map(|file| file.blobs()).collect();
        let mut texts: HashMap<String, String> = HashMap::new();
        let sources = doubtful
            .iter()
            .filter(|file| has_ending(&file.path, SOURCE_ENDINGS));
        let source_ids: HashSet<&str> = sources.flat_map(|file| file.blobs()).collect();
        let keep_text = |id: &str, bytes: &[u8]| {
            let text = decode_file(bytes);
            if source_ids.contains(id) || text.starts_with("#!") || is_printable(&text) {
                texts.insert(id.to_owned(), with_nuls_shown(&text));
            }
        };
        self.read_blobs(&ids, keep_text).await?;
        for file in doubtful {
            let text_of = |blob: &Option<String>| {
                blob.as_ref()
                    .and_then(|id| texts.get(id))
                    .map(String::as_str)
            };
            let old = text_of(&file.old_blob);
            let new = text_of(&file.new_blob);
            let is_deleted_text = file.new_blob.is_none() && old.is_some();
            if new.is_some() || is_deleted_text {
                file.patch = text_patch(file, old.unwrap_or_default(), new.unwrap_or_default());
            }
        }
        Ok(diff)
    }
}

fn has_ending(path: &str, endings: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, ending)| endings.contains(&ending.to_lowercase().as_str()))
}

/// Whether nine in ten of the text's characters other than NUL can be printed.
fn is_printable(text: &str) -> bool {
    let characters = || text.chars().filter(|c| *c != '\0');
    let is_noise =
        |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    let total = characters().count();
    (total > 0 || text.is_empty()) && characters().filter(is_noise).count() * 10 <= total
}

fn with_nuls_shown(text: &str) -> String {
    // When over a third of the characters are NULs, they are padding or the halves of wide
    // characters.
    let is_padding = text.matches('\0').count() * 3 > text.chars().count();
    text.replace('\0', if is_padding { "" } else { "␀" })
}

fn text_patch(file: &FileDiff, old: &str, new: &str) -> String {
    let note = "This file is UTF-16 or holds NUL bytes, and is shown decoded.\n";
    let mut options = diffy::DiffOptions::new();
    options
        .set_original_filename(format!("a/{}", file.old_path()))
        .set_modified_filename(format!("b/{}", file.path));
    let formatter = diffy::PatchFormatter::new().suppress_blank_empty(false);
    let hunks = format!(
        "{note}{}",
        formatter.fmt_patch(&options.create_patch(old, new))
    );
    file.patch
        .split_inclusive('\n')
        .map(|line| {
            if line.starts_with("Binary files ") {
                &hunks
            } else {
                line
            }
        })
        .collect()
}
