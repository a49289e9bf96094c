//! The fake GitHub's one label, which goes by any name.

use serde_json::{Value, json};

use super::github::{actor, page};
use super::{GitHub, Hub};

impl GitHub {
    pub(super) fn query_labels(&self, hub: &Hub, query: &str, variables: &Value) -> Option<Value> {
        if query.contains("LABELED_EVENT") {
            let by = hub
                .labellers
                .get(&variables["number"].as_u64()?)
                .map(String::as_str);
            let event = json!({"label": {"name": "go"}, "actor": actor(by)});
            return Some(json!({"issueOrPullRequest": {"timelineItems": {"nodes": [event]}}}));
        }
        variables.get("label")?;
        let pull = json!({
            "number": 7, "url": "https://github.com/acme/app/pull/7", "headRefOid": self.head(),
            "comments": page(&hub.comments, "pull/7", 0),
            "latestOpinionatedReviews": hub.bots.writers_verdicts(),
        });
        let pulls = Vec::from_iter(hub.labellers.contains_key(&7).then_some(pull));
        let issues = hub
            .labellers
            .keys()
            .filter(|number| **number != 7)
            .map(|number| self.issue_node(hub, *number, 0));
        Some(json!({"pulls": {"nodes": pulls}, "issues": {"nodes": issues.collect::<Value>()}}))
    }
}
