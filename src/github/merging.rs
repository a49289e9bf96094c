//! Merging a pull request, and what stands in the way of that.

use http::{Method, StatusCode};
use serde::{Deserialize, Serialize};

use super::wire::InRepository;
use super::{ApiError, Client, Thread};
use crate::config::MergeMethod;
use crate::engine::{Refusal, Sha};
use crate::text::pattern;

const QUERY: &str = "
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { isDraft reviewDecision mergeStateStatus isMergeQueueEnabled }
  }
}";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct RepositoryNode {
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
    /// The first reason why the pull request may not be merged, if there is one.
    fn permission(&self) -> Result<(), Refusal> {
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
        match pull.merge_state_status {
            MergeState::Clean | MergeState::Unstable | MergeState::HasHooks => Ok(()),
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
        let methods = pull.merge_methods_for(wanted);
        let mut refusal =
            lasting("the repository, or a rule of its base, does not allow that merge method");
        if !methods.is_empty()
            && let Err(refusal) = data.repository.permission()
        {
            return Ok(Err(refusal));
        }
        let path = format!("repos/{}/pulls/{}/merge", pull.repo, pull.number);
        for method in methods {
            let request = MergeRequest {
                sha: head,
                merge_method: method.as_str(),
            };
            let message = match self.write(Method::PUT, &path, request).await {
                Ok(()) => return Ok(Ok(())),
                // GitHub also answers with these statuses when a merge that has landed is sent again.
                Err(ApiError::Refused {
                    status: StatusCode::CONFLICT | StatusCode::METHOD_NOT_ALLOWED,
                    message,
                }) => message,
                Err(error) => return Err(error),
            };
            let reason = format!("GitHub says \"{message}\"");
            if !is_about_the_method(&message) {
                return Ok(Err(temporary(&reason)));
            }
            refusal = lasting(&reason);
        }
        Ok(Err(refusal))
    }
}

/// GitHub does not show every token every rule, so a method can be refused that seemed to be allowed.
fn is_about_the_method(message: &str) -> bool {
    pattern!(r"(?i-u:merge commits|merge method|merges are not allowed)").is_match(message)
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
                "pullRequest": {"reviewDecision": null, "mergeStateStatus": state},
            }))
            .unwrap();
            assert_eq!(repository.permission().is_ok(), is_permitted, "{state}");
        }
    }
}
