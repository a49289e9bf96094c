//! Whose comments count.

use super::Signer;
use crate::github::Comment;

#[derive(Clone, Default)]
pub struct Trust {
    pub viewer: String,
    pub authors: Vec<String>,
    /// People known to have write access. Their decisions count.
    pub writers: Vec<String>,
    /// If set, only signed records count.
    pub signer: Option<Signer>,
}

/// Why a record does not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ignored {
    Untrusted,
    Edited,
    Quoted,
    Unsigned,
}

impl Trust {
    pub(super) fn is_own(&self, comment: &Comment) -> bool {
        is_by_any(comment, [&self.viewer])
    }

    pub fn trusts(&self, author: Option<&str>) -> bool {
        author.is_some_and(|author| {
            self.authors
                .iter()
                .chain([&self.viewer])
                .any(|login| login.eq_ignore_ascii_case(author))
        })
    }

    pub(super) fn is_writer(&self, login: &str) -> bool {
        let mut writers = self.writers.iter();
        writers.any(|writer| writer.eq_ignore_ascii_case(login))
    }

    pub fn believes(&self, comment: &Comment) -> bool {
        self.objection(comment).is_none()
    }

    pub(super) fn objection(&self, comment: &Comment) -> Option<Ignored> {
        if !self.trusts(comment.author.as_deref()) {
            Some(Ignored::Untrusted)
        } else if comment.edited_by_another {
            Some(Ignored::Edited)
        } else {
            None
        }
    }
}

pub(super) fn is_by_any<'a>(
    comment: &Comment,
    logins: impl IntoIterator<Item = &'a String>,
) -> bool {
    let Some(author) = &comment.author else {
        return false;
    };
    logins
        .into_iter()
        .any(|login| author.eq_ignore_ascii_case(login))
}
