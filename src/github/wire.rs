//! The shapes that GitHub's replies and requests share, and the rules by which replies are read.
//!
//! Every reply struct has `#[serde(default)]`, and [`decode`] reads a null field as a missing one.
//! So a field that is withheld from the token, or unknown to an older server, takes its default. A
//! field is an `Option` where its absence means something. Every enum has a variant for unknown
//! words.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{ApiError, RepoName};
use crate::engine::Sha;

/// Reads a reply. An empty reply gives the default.
pub(super) fn decode<T: DeserializeOwned + Default>(mut reply: Value) -> Result<T, ApiError> {
    remove_null_fields(&mut reply);
    let decoded: Option<T> = serde_json::from_value(reply).map_err(unreadable)?;
    Ok(decoded.unwrap_or_default())
}

pub(super) fn unreadable(error: serde_json::Error) -> ApiError {
    ApiError::Uncertain(format!("its reply lacks something: {error}"))
}

/// Null entries of a list stay, since an entry that we may not see still counts.
fn remove_null_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            for field in fields.values_mut() {
                remove_null_fields(field);
            }
        }
        Value::Array(entries) => {
            for entry in entries {
                remove_null_fields(entry);
            }
        }
        _ => {}
    }
}

/// Reads an id that is a number or a string of digits. GraphQL sends large ids as strings.
pub(super) fn id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(digits) => digits.parse().ok(),
        other => other.as_u64(),
    })
}

/// One page of a GraphQL list.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Connection<T> {
    page_info: PageInfo,
    nodes: Option<Vec<Option<T>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl<T> Default for Connection<T> {
    fn default() -> Self {
        Self {
            page_info: PageInfo::default(),
            nodes: None,
        }
    }
}

impl<T> Connection<T> {
    /// Whether the reply lacks the page. An empty page is not missing.
    pub fn is_missing(&self) -> bool {
        self.nodes.is_none()
    }

    /// Every entry of the page, with `None` for a null node.
    pub fn entries(&self) -> impl Iterator<Item = Option<&T>> {
        self.nodes.iter().flatten().map(Option::as_ref)
    }

    /// The nodes that are not null.
    pub fn nodes(&self) -> impl Iterator<Item = &T> {
        self.entries().flatten()
    }

    /// `None` if the page is empty or its first node is null.
    pub fn first(&self) -> Option<&T> {
        self.entries().next().flatten()
    }

    pub fn end_cursor(&self) -> Option<String> {
        self.page_info.end_cursor.clone()
    }

    /// `None` on the last page.
    pub fn next_cursor(&self) -> Option<String> {
        if self.page_info.has_next_page {
            self.end_cursor()
        } else {
            None
        }
    }
}

/// The `data` of a query for one repository.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct InRepository<T: Default> {
    pub repository: T,
}

/// A repository of which a query asks for one pull request.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct WithPull<T: Default> {
    pub pull_request: T,
}

/// An account. The default stands for a deleted one.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Actor {
    #[serde(rename = "__typename")]
    kind: ActorKind,
    login: Option<String>,
}

#[derive(Default, Deserialize)]
enum ActorKind {
    Bot,
    #[default]
    #[serde(other)]
    Other,
}

impl Actor {
    /// An app's login gets the `[bot]` that GraphQL drops, since a person could hold the bare name.
    pub fn login(&self) -> Option<String> {
        let login = self.login.as_deref()?;
        Some(match self.kind {
            ActorKind::Bot => format!("{}[bot]", login.trim_end_matches("[bot]")),
            ActorKind::Other => login.to_owned(),
        })
    }
}

/// A label, a branch or a workflow.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Named {
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct GitObject {
    pub oid: Option<Sha>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum ReviewVerdict {
    Pending,
    Approved,
    ChangesRequested,
    Dismissed,
    #[default]
    #[serde(other)]
    Other,
}

/// A role in a repository. GraphQL writes it in upper case, and REST in lower case.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub(super) enum Permission {
    WriteOrMore,
    #[default]
    Other,
}

impl From<String> for Permission {
    fn from(word: String) -> Self {
        match word.to_lowercase().as_str() {
            "write" | "maintain" | "admin" => Self::WriteOrMore,
            _ => Self::Other,
        }
    }
}

impl Permission {
    pub fn can_write(self) -> bool {
        self == Self::WriteOrMore
    }
}

/// The GraphQL variables that name a repository.
#[derive(Clone, Copy, Serialize)]
pub(super) struct RepoVariables<'a> {
    owner: &'a str,
    name: &'a str,
}

impl<'a> RepoVariables<'a> {
    pub fn new(repo: &'a RepoName) -> Self {
        Self {
            owner: &repo.owner,
            name: &repo.name,
        }
    }
}

/// The GraphQL variables that name an issue or a pull request.
#[derive(Clone, Copy, Serialize)]
pub(super) struct ThreadVariables<'a> {
    #[serde(flatten)]
    repo: RepoVariables<'a>,
    number: u32,
}

impl<'a> ThreadVariables<'a> {
    pub fn new(repo: &'a RepoName, number: u32) -> Self {
        Self {
            repo: RepoVariables::new(repo),
            number,
        }
    }
}

/// The request that posts or edits a comment.
#[derive(Serialize)]
pub(super) struct CommentBody<'a> {
    pub body: &'a str,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn null_missing_and_unknown_fields_are_tolerated() {
        let page: Connection<Actor> = decode(json!({
            "pageInfo": null,
            "addedLater": 1,
            "nodes": [null, {"login": null}, {"__typename": "Bot", "login": "ci"}, {"__typename": "Alien", "login": "al"}],
        })).unwrap();
        let logins: Vec<_> = page.nodes().map(Actor::login).collect();
        assert_eq!(logins, [None, Some("ci[bot]".into()), Some("al".into())]);
        assert_eq!(page.entries().count(), 4);
        assert!(page.first().is_none());
        assert_eq!(page.next_cursor(), None);
    }

    #[test]
    fn a_missing_page_is_told_from_an_empty_one() {
        let is_missing = |reply| decode::<Connection<Named>>(reply).unwrap().is_missing();
        assert!(is_missing(json!(null)));
        assert!(is_missing(json!({"nodes": null})));
        assert!(!is_missing(json!({"nodes": []})));
    }

    #[test]
    fn a_field_of_the_wrong_type_makes_the_reply_uncertain() {
        let reply = decode::<Connection<Named>>(json!({"nodes": "none"}));
        assert!(matches!(reply, Err(ApiError::Uncertain(_))));
    }

    #[test]
    fn an_id_is_a_number_or_a_string() {
        assert_eq!(id(json!(5_000_000_000_u64)).unwrap(), Some(5_000_000_000));
        assert_eq!(id(json!("5000000000")).unwrap(), Some(5_000_000_000));
        assert_eq!(id(json!("IC_kw")).unwrap(), None);
    }

    #[test]
    fn an_unknown_role_cannot_write() {
        for (word, can_write) in [
            ("ADMIN", true),
            ("write", true),
            ("READ", false),
            ("OWNER", false),
        ] {
            assert_eq!(
                decode::<Permission>(json!(word)).unwrap().can_write(),
                can_write,
                "{word}"
            );
        }
    }
}
