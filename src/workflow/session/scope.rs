//! The diffs of a run, and which of their files reviewers are to read.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::Result;

use super::exclusions::Exclusions;
use crate::config::Settings;
use crate::engine::coverage::{Evidence, Sorted};
use crate::engine::diff::{Diff, FileDiff};
use crate::engine::{Commits, Sha, Subject, coverage};
use crate::git::{Mirror, is_commit_id};
use crate::report::FileView;
use crate::text::{decode_file, digest};

/// A generator's header may stand below a licence, but not further down than this.
const HEADER_BYTES: usize = 16 << 10;

pub struct ChangeScope {
    pub mirror: Rc<Mirror>,
    exclude: Exclusions,
    /// A digest of the user's instructions to the reviewers.
    pub instructions: Option<String>,
    diffs: RefCell<HashMap<(Sha, Sha), Rc<Diff>>>,
    /// The diffs of fixes. They are kept for the whole run, since each fix is compared with all earlier fixes.
    fixes: RefCell<HashMap<(Sha, Sha), Rc<Diff>>>,
    /// The evidence for the latest subject and tip of the base. All reviewers of a round share it.
    evidence: RefCell<Option<(Subject, Sha, Vec<Evidence>)>>,
}

impl ChangeScope {
    pub fn new(mirror: Rc<Mirror>, settings: &Settings) -> Result<Self> {
        let instructions = settings
            .instructions
            .as_ref()
            .map(|text| digest(&[text.trim()]));
        Ok(Self {
            mirror,
            exclude: Exclusions::new(&settings.exclude)?,
            instructions,
            diffs: RefCell::default(),
            fixes: RefCell::default(),
            evidence: RefCell::default(),
        })
    }

    pub async fn subject(&self, head: Sha, base: Sha) -> Result<Subject> {
        self.diffs.borrow_mut().retain(|(_, to), _| *to == head);
        let mut excluded = Vec::new();
        if !self.exclude.is_empty() {
            excluded = self.exclude.in_effect(&*self.diff(&base, &head).await?);
        }
        Ok(Subject {
            head,
            base: Some(base),
            excluded,
            instructions: self.instructions.clone(),
            ..Subject::default()
        })
    }

    pub async fn diff(&self, from: &Sha, to: &Sha) -> Result<Rc<Diff>> {
        let key = (from.clone(), to.clone());
        if let Some(diff) = self.diffs.borrow().get(&key) {
            return Ok(diff.clone());
        }
        let diff = Rc::new(if from == to {
            Diff::default()
        } else {
            self.mirror
                .diff(from, to, |file| self.exclude.matches(file))
                .await?
        });
        self.diffs.borrow_mut().insert(key, diff.clone());
        Ok(diff)
    }

    /// `None` if `from` was rewritten away before this machine saw it.
    pub async fn diff_since(&self, from: &Sha, to: &Sha) -> Result<Option<Rc<Diff>>> {
        let is_known = self
            .diffs
            .borrow()
            .contains_key(&(from.clone(), to.clone()));
        if is_known || self.has(from).await? {
            self.diff(from, to).await.map(Some)
        } else {
            Ok(None)
        }
    }

    /// `None` if either end was rewritten away before this machine saw it.
    pub async fn fix(&self, from: &Sha, to: &Sha) -> Result<Option<Rc<Diff>>> {
        let key = (from.clone(), to.clone());
        if let Some(diff) = self.fixes.borrow().get(&key) {
            return Ok(Some(diff.clone()));
        }
        let diff = if self.has(to).await? {
            self.diff_since(from, to).await?
        } else {
            None
        };
        if let Some(diff) = &diff {
            self.fixes.borrow_mut().insert(key, diff.clone());
        }
        Ok(diff)
    }

    async fn has(&self, recorded: &Sha) -> Result<bool> {
        Ok(is_commit_id(recorded) && self.mirror.has(recorded).await?)
    }

    /// The whole change.
    pub async fn change(&self, subject: &Subject) -> Result<Rc<Diff>> {
        self.diff(base_of(subject), &subject.head).await
    }

    /// The size of the change, file by file, if it has been read.
    pub fn changed_files(&self, subject: &Subject) -> Option<Vec<FileView>> {
        let diffs = self.diffs.borrow();
        let change = diffs.get(&(subject.base.clone()?, subject.head.clone()))?;
        Some(change.files.iter().map(FileView::from).collect())
    }

    /// What these spans of commits changed, summed by file.
    pub async fn files_changed_by(&self, spans: &[Commits]) -> Result<Vec<FileView>> {
        let mut files: Vec<FileView> = Vec::new();
        for span in spans {
            let diff = self.fix(&span.from, &span.to).await?.unwrap_or_default();
            for file in diff.files.iter().map(FileView::from) {
                match files.iter_mut().find(|known| known.path == file.path) {
                    Some(known) => {
                        known.added += file.added;
                        known.removed += file.removed;
                    }
                    None => files.push(file),
                }
            }
        }
        Ok(files)
    }

    /// Sorts the files of the subject's `change` into those to inline, to name and to exclude. Git attributes come
    /// from the base's tip, so that a change cannot mark its own files as generated.
    pub async fn sort<'a>(
        &self,
        subject: &Subject,
        change: &'a Diff,
        base_tip: &Sha,
    ) -> Result<Sorted<'a>> {
        let known = self
            .evidence
            .take()
            .filter(|(of, tip, _)| of == subject && tip == base_tip);
        let evidence = match known {
            Some((.., evidence)) => evidence,
            None => self.gather_evidence(change, base_tip).await?,
        };
        let mut sorted = Sorted::default();
        for (file, evidence) in change.files.iter().zip(&evidence) {
            if self.exclude.matches(file) {
                sorted.excluded.push(file);
            } else if let Some(bulk) = coverage::bulk(file, *evidence) {
                sorted.named.push((file, bulk));
            } else {
                sorted.inlined.push(file);
            }
        }
        sorted.named.sort_by_key(|(_, bulk)| *bulk);
        self.evidence
            .replace(Some((subject.clone(), base_tip.clone(), evidence)));
        Ok(sorted)
    }

    /// For each file of the change, the evidence that it is generated.
    async fn gather_evidence(&self, change: &Diff, base_tip: &Sha) -> Result<Vec<Evidence>> {
        let paths: Vec<&str> = change
            .files
            .iter()
            .flat_map(|file| [file.old_path(), &file.path])
            .collect();
        let texts = change
            .files
            .iter()
            .filter(|file| !file.is_binary() && !self.exclude.matches(file));
        let blobs: Vec<&str> = texts.flat_map(FileDiff::blobs).collect();
        let mut with_header = HashSet::new();
        let mut bundled = HashSet::new();
        let look_at_start = |id: &str, bytes: &[u8]| {
            let start = decode_file(&bytes[..bytes.len().min(HEADER_BYTES)]);
            if coverage::has_generated_header(&start) {
                with_header.insert(id.to_owned());
            }
            if coverage::looks_bundled(&start) {
                bundled.insert(id.to_owned());
            }
        };
        let (attributes, ()) = tokio::try_join!(
            self.mirror
                .attribute(base_tip, "linguist-generated", &paths),
            self.mirror.read_blobs(&blobs, look_at_start)
        )?;
        let holds_on_both_sides = |file: &FileDiff, blobs: &HashSet<String>| {
            file.blobs().next().is_some() && file.blobs().all(|id| blobs.contains(id))
        };
        let evidence = |file: &FileDiff| Evidence {
            attribute: [file.old_path(), &file.path].map(|path| attributes.get(path).copied()),
            has_header: holds_on_both_sides(file, &with_header),
            is_bundled: holds_on_both_sides(file, &bundled),
        };
        Ok(change.files.iter().map(evidence).collect())
    }

    pub fn excludes(&self, file: &FileDiff) -> bool {
        self.exclude.matches(file)
    }
}

/// A subject that we observed always has a base.
pub fn base_of(subject: &Subject) -> &Sha {
    subject.base.as_ref().unwrap_or(&subject.head)
}
