//! Posts, edits and deletes the comments of an issue or pull request.

use http::Method;

use super::wire::CommentBody;
use super::{ApiError, Client, CommentId, Thread};

impl Client {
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
