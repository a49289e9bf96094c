//! Posts, edits, minimises and deletes the comments of an issue or pull request.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::wire::{self, CommentBody};
use super::{ApiError, Client, CommentId, Thread};
use crate::text::list;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Created {
    #[serde(deserialize_with = "wire::id")]
    id: Option<u64>,
}

impl Client {
    /// As [`Self::post_comment`], for a comment that will be edited.
    pub async fn create_comment(&self, thread: &Thread, body: &str) -> Result<CommentId, ApiError> {
        let path = format!("repos/{}/issues/{}/comments", thread.repo, thread.number);
        let created: Created = self.create(&path, CommentBody { body }).await?;
        let id = created.id.map(CommentId);
        id.ok_or_else(|| ApiError::Uncertain("its reply names no comment".into()))
    }

    /// Hides the comments of these node ids as outdated, in one request.
    pub async fn minimize_comments(&self, node_ids: &[String]) -> Result<(), ApiError> {
        let mut variables = Map::new();
        let mut fields = String::new();
        for (place, id) in node_ids.iter().enumerate() {
            let name = format!("comment{place}");
            fields += &format!(
                " {name}: minimizeComment(input: {{subjectId: ${name}, classifier: OUTDATED}}) {{ clientMutationId }}"
            );
            variables.insert(name, Value::from(id.as_str()));
        }
        let parameters = list(variables.keys().map(|name| format!("${name}: ID!")));
        let mutation = format!("mutation({parameters}) {{{fields} }}");
        self.graphql::<IgnoredAny>(&mutation, variables).await?;
        Ok(())
    }

    pub async fn post_comment(&self, thread: &Thread, body: &str) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/{}/comments", thread.repo, thread.number);
        self.write(Method::POST, &path, CommentBody { body }).await
    }

    pub async fn edit_comment(
        &self,
        thread: &Thread,
        comment: CommentId,
        body: &str,
    ) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/comments/{}", thread.repo, comment.0);
        self.write(Method::PATCH, &path, CommentBody { body }).await
    }

    /// Succeeds if the comment is already gone.
    pub async fn delete_comment(
        &self,
        thread: &Thread,
        comment: CommentId,
    ) -> Result<(), ApiError> {
        let path = format!("repos/{}/issues/comments/{}", thread.repo, comment.0);
        match self.delete(&path).await {
            Err(error) if error.is_not_found() => Ok(()),
            other => other,
        }
    }
}
