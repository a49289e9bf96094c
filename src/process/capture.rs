//! Holds a child's output in bounded memory and bounded files.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

/// The end of a stream.
#[derive(Debug, Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    const BYTES: usize = 16 * 1024;

    pub fn push(&mut self, bytes: &[u8]) {
        self.0
            .extend_from_slice(&bytes[bytes.len().saturating_sub(Self::BYTES)..]);
        self.0.drain(..self.0.len().saturating_sub(Self::BYTES));
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).into_owned()
    }
}

/// Splits a stream into lines, and drops those that are too long.
#[derive(Debug)]
pub struct Lines {
    pending: Vec<u8>,
    limit: usize,
    overlong: bool,
    pub dropped: usize,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Self {
            pending: Vec::new(),
            limit,
            overlong: false,
            dropped: 0,
        }
    }

    pub fn push(&mut self, mut bytes: &[u8], mut on_line: impl FnMut(&[u8])) {
        while !bytes.is_empty() {
            let end = memchr::memchr(b'\n', bytes);
            let piece = &bytes[..end.unwrap_or(bytes.len())];
            self.overlong |= self.pending.len() + piece.len() > self.limit;
            if !self.overlong {
                self.pending.extend_from_slice(piece);
            }
            let Some(end) = end else { return };
            self.finish(&mut on_line);
            bytes = &bytes[end + 1..];
        }
    }

    /// Ends the current line, as the end of the stream does.
    pub fn finish(&mut self, mut on_line: impl FnMut(&[u8])) {
        if std::mem::take(&mut self.overlong) {
            self.dropped += 1;
        } else if !self.pending.is_empty() {
            on_line(&self.pending);
        }
        self.pending.clear();
    }
}

/// A log file that stops growing at a limit.
pub struct CappedLog {
    file: File,
    /// `None` once the limit is passed.
    room: Option<u64>,
}

impl CappedLog {
    /// A limit of 0 means none.
    pub fn create(path: &Path, limit: u64) -> Result<Self> {
        let file =
            File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self {
            file,
            room: Some(if limit == 0 { u64::MAX } else { limit }),
        })
    }

    /// A full disk loses the log, not the turn.
    pub fn write(&mut self, bytes: &[u8]) {
        let Some(room) = self.room else { return };
        let _ = self
            .file
            .write_all(&bytes[..room.min(bytes.len() as u64) as usize]);
        self.room = room.checked_sub(bytes.len() as u64);
        if self.room.is_none() {
            let _ = self
                .file
                .write_all(b"\n[the log ends here: log_limit is reached]\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overlong_line_is_dropped_and_the_rest_kept() {
        let mut lines = Lines::new(4);
        let mut seen = Vec::new();
        for piece in ["ab", "c\ntoo", " long\nx\n\ny"] {
            lines.push(piece.as_bytes(), |line| seen.push(line.to_vec()));
        }
        lines.finish(|line| seen.push(line.to_vec()));
        assert_eq!(
            (seen, lines.dropped),
            (vec![b"abc".to_vec(), b"x".to_vec(), b"y".to_vec()], 1)
        );
    }
}
