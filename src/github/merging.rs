//! Merging a pull request, and what stands in the way of that.

use http::{Method, StatusCode};
use serde::{Deserialize, Serialize};

use super::wire::InRepository;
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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RepositoryNode {
    merge_commit_allowed: bool,
    squash_merge_allowed: bool,
    rebase_merge_allowed: bool,
    pull_request: PullNode,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PullNode {
    is_draft: bool,
    review_decision: ReviewDecision,
    merge_state_status: MergeState,
    is_merge_queue_enabled: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ReviewDecision {
    ReviewRequired,
    ChangesRequested,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum MergeState {
    Clean,
    Unstable,
    HasHooks,
    Behind,
    Blocked,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Serialize)]
struct MergeRequest<'a> {
    sha: &'a Sha,
    merge_method: &'a str,
}

impl RepositoryNode {
    /// The method to merge with, or the first reason why the pull request may not be merged.
    fn permitted_method(&self, wanted: Option<MergeMethod>) -> Result<MergeMethod, Refusal> {
        let pull = &self.pull_request;
        if pull.is_draft {
            return Err(lasting("it is a draft"));
        }
        match pull.review_decision {
            ReviewDecision::ReviewRequired => return Err(lasting("it needs a person's approval")),
            ReviewDecision::ChangesRequested => {
                return Err(lasting("a person has requested changes"));
            }
            ReviewDecision::Other => {}
        }
        if pull.is_merge_queue_enabled {
            return Err(lasting("its base takes changes only through a merge queue"));
        }
        let methods = [
            (MergeMethod::Merge, self.merge_commit_allowed),
            (MergeMethod::Squash, self.squash_merge_allowed),
            (MergeMethod::Rebase, self.rebase_merge_allowed),
        ];
        let chosen = methods.into_iter().find(|(method, is_allowed)| {
            *is_allowed && wanted.is_none_or(|wanted| wanted == *method)
        });
        let Some((method, _)) = chosen else {
            return Err(lasting("the repository does not allow that merge method"));
        };
        match pull.merge_state_status {
            MergeState::Clean | MergeState::Unstable | MergeState::HasHooks => Ok(method),
            MergeState::Behind => Err(lasting("it must be brought up to date with its base")),
            MergeState::Blocked => Err(temporary(
                "a rule of its base is not met, such as a required check or a resolved conversation",
            )),
            MergeState::Other => Err(temporary("GitHub has not yet found that it can be merged")),
        }
    }
}

/// A refusal that waiting will not lift.
fn lasting(reason: &str) -> Refusal {
    Refusal {
        reason: reason.to_owned(),
        may_pass: false,
    }
}

fn temporary(reason: &str) -> Refusal {
    Refusal {
        reason: reason.to_owned(),
        may_pass: true,
    }
}

impl Client {
    /// Merges `head` and no other commit. An administrator's token could get past the branch's
    /// protection, so nothing is sent unless GitHub says that the rules are met.
    pub async fn merge(
        &self,
        pull: &Thread,
        head: &Sha,
        wanted: Option<MergeMethod>,
    ) -> Result<Result<(), Refusal>, ApiError> {
        let data: InRepository<RepositoryNode> = self.graphql(QUERY, pull.variables()).await?;
        let method = match data.repository.permitted_method(wanted) {
            Ok(method) => method,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let path = format!("repos/{}/pulls/{}/merge", pull.repo, pull.number);
        let request = MergeRequest {
            sha: head,
            merge_method: method.as_str(),
        };
        match self.write(Method::PUT, &path, request).await {
            Ok(()) => Ok(Ok(())),
            // GitHub also answers with these statuses when a merge that has landed is sent again.
            Err(ApiError::Refused {
                status: StatusCode::CONFLICT | StatusCode::METHOD_NOT_ALLOWED,
                message,
            }) => Ok(Err(temporary(&format!("GitHub says \"{message}\"")))),
            Err(error) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::github::wire::decode;

    #[test]
    fn only_a_known_good_state_permits_a_merge() {
        for (state, is_permitted) in [
            (json!("CLEAN"), true),
            (json!("SPLENDID"), false),
            (json!(null), false),
        ] {
            let repository: RepositoryNode = decode(json!({
                "squashMergeAllowed": true,
                "pullRequest": {"reviewDecision": null, "mergeStateStatus": state},
            }))
            .unwrap();
            assert_eq!(
                repository.permitted_method(None).is_ok(),
                is_permitted,
                "{state}"
            );
        }
    }
}
