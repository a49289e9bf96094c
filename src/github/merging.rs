//! Merging a pull request, and what stands in the way of that.

use http::{Method, StatusCode};
use serde_json::json;

use super::{ApiError, Client, Thread};
use crate::config::MergeMethod;
use crate::engine::{Refusal, Sha};

const QUERY: &str = "
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    pullRequest(number: $number) { isDraft reviewDecision mergeStateStatus isMergeQueueEnabled }
  }
}";

impl Client {
    /// Merges `head` and no other commit. An administrator's token could get past the branch's
    /// protection, so nothing is sent unless GitHub says that the rules are met.
    pub async fn merge(
        &self,
        pull: &Thread,
        head: &Sha,
        wanted: Option<MergeMethod>,
    ) -> Result<Result<(), Refusal>, ApiError> {
        let data = self.graphql(QUERY, pull.variables()).await?;
        let (repository, state) = (&data["repository"], &data["repository"]["pullRequest"]);
        let methods = [
            (MergeMethod::Merge, "mergeCommitAllowed"),
            (MergeMethod::Squash, "squashMergeAllowed"),
            (MergeMethod::Rebase, "rebaseMergeAllowed"),
        ];
        let method = methods.into_iter().find(|(method, key)| {
            repository[key] == true && wanted.is_none_or(|wanted| wanted == *method)
        });
        let refused = |reason: &str, may_pass| {
            Ok(Err(Refusal {
                reason: reason.to_owned(),
                may_pass,
            }))
        };
        let method = match (
            state["mergeStateStatus"].as_str(),
            state["reviewDecision"].as_str(),
            method,
        ) {
            _ if state["isDraft"] == true => return refused("it is a draft", false),
            (_, Some("REVIEW_REQUIRED"), _) => {
                return refused("it needs a person's approval", false);
            }
            (_, Some("CHANGES_REQUESTED"), _) => {
                return refused("a person has requested changes", false);
            }
            _ if state["isMergeQueueEnabled"] == true => {
                return refused("its base takes changes only through a merge queue", false);
            }
            (.., None) => return refused("the repository does not allow that merge method", false),
            (Some("CLEAN" | "UNSTABLE" | "HAS_HOOKS"), _, Some((method, _))) => method,
            (Some("BEHIND"), ..) => {
                return refused("it must be brought up to date with its base", false);
            }
            (Some("BLOCKED"), ..) => {
                return refused(
                    "a rule of its base is not met, such as a required check or a resolved conversation",
                    true,
                );
            }
            _ => return refused("GitHub has not yet found that it can be merged", true),
        };
        let fields = json!({"sha": head, "merge_method": method.as_str()});
        match self
            .rest(
                Method::PUT,
                &format!("repos/{}/pulls/{}/merge", pull.repo, pull.number),
                Some(fields),
            )
            .await
        {
            Ok(_) => Ok(Ok(())),
            // These are also what a request gets that is sent again after it has landed.
            Err(ApiError::Refused {
                status: StatusCode::CONFLICT | StatusCode::METHOD_NOT_ALLOWED,
                message,
            }) => refused(&format!("GitHub says \"{message}\""), true),
            Err(error) => Err(error),
        }
    }
}
