//! The fake GitHub's issues, and the pull requests that are opened for them. They are numbered from 8.

use serde_json::{Value, json};

use super::github::{actor, page};
use super::{Comment, Fault, GitHub, Hub, World};

#[derive(Debug, Clone, Default)]
pub struct Issue {
    pub title: String,
    pub body: String,
    pub author: String,
    pub editor: Option<String>,
    pub closed: bool,
    pub locked: bool,
    pub comments: Vec<Comment>,
    pub sub_issues: Vec<u64>,
    /// A pull request's head and base.
    pub branches: Option<(String, String)>,
    pub merged: bool,
}

impl Hub {
    pub fn open(&mut self, issue: Issue) -> u64 {
        let number = 8 + self.issues.len() as u64;
        self.issues.insert(number, issue);
        number
    }

    pub fn issue(&mut self, number: u64) -> &mut Issue {
        self.issues.get_mut(&number).unwrap()
    }
}

/// Issue 8 asks for what `main` lacks.
pub fn world_with_issue() -> (World, GitHub) {
    let mut world = World::new();
    let github = world.github();
    github.open_issue("Adding", "We need to add two numbers.");
    (world, github)
}

fn closes(pull: &Issue, number: u64) -> bool {
    pull.branches.is_some()
        && pull
            .body
            .lines()
            .any(|line| line == format!("Fixes #{number}"))
}

impl GitHub {
    /// By bob, who has write access.
    pub fn open_issue(&self, title: &str, body: &str) -> u64 {
        self.hub().open(Issue {
            title: title.into(),
            body: body.into(),
            author: "bob".into(),
            ..Issue::default()
        })
    }

    pub fn issue(&self, number: u64) -> Issue {
        self.hub().issue(number).clone()
    }

    pub fn say(&self, number: u64, author: &str, body: &str) {
        self.hub().post_on(number, author, body);
    }

    /// Its comments as a reader sees them, without their markers.
    pub fn shown(&self, number: u64) -> Vec<String> {
        let visible = |comment: &Comment| {
            comment
                .body
                .lines()
                .filter(|line| !line.starts_with("<!--"))
                .collect::<Vec<_>>()
                .join("\n")
        };
        self.hub().comments_on(number).iter().map(visible).collect()
    }

    pub fn writes(&self) -> usize {
        self.hub()
            .requests
            .iter()
            .filter(|request| request.is_write())
            .count()
    }

    /// The titles of all that is open, in order.
    pub fn titles(&self) -> Vec<String> {
        self.hub()
            .issues
            .values()
            .filter(|issue| !issue.closed)
            .map(|issue| issue.title.clone())
            .collect()
    }

    fn listed(&self, number: u64, issue: &Issue) -> Value {
        let head = issue
            .branches
            .as_ref()
            .map(|(head, _)| json!({"sha": self.tip(head)}));
        json!({
            "number": number, "id": 1000 + number, "title": issue.title, "body": issue.body, "user": {"login": issue.author},
            "html_url": format!("https://github.com/acme/app/{}/{number}", if head.is_some() { "pull" } else { "issues" }),
            "state": if issue.closed { "closed" } else { "open" }, "merged_at": issue.merged.then_some("2026-01-02T00:00:00Z"),
            "pull_request": head, "head": head, "base": {"ref": issue.branches.as_ref().map(|(_, base)| base)},
        })
    }

    /// Newest first.
    pub(super) fn pulls_of(&self, hub: &Hub, branch: &str) -> Vec<Value> {
        let node = |number: u64, closed: bool| json!({"number": number, "closed": closed, "url": format!("https://github.com/acme/app/pull/{number}")});
        let is_from_branch =
            |it: &Issue| it.branches.as_ref().is_some_and(|(head, _)| head == branch);
        let others = hub.issues.iter().rev().filter(|(_, it)| is_from_branch(it));
        let mut nodes: Vec<Value> = others
            .map(|(number, it)| node(*number, it.closed))
            .collect();
        nodes.extend((branch == "feature").then(|| node(7, hub.pull["closed"] == true)));
        nodes
    }

    pub(super) fn route_issues(
        &self,
        hub: &mut Hub,
        method: &str,
        path: &[&str],
        query: &str,
        body: &Value,
        login: &str,
    ) -> Result<Value, Fault> {
        let filter = |name: &str| {
            url::form_urlencoded::parse(query.as_bytes())
                .find(|(key, _)| key == name)
                .map(|(_, value)| value.into_owned())
        };
        let list = |hub: &Hub, is_wanted: &dyn Fn(u64, &Issue) -> bool| {
            hub.issues
                .iter()
                .filter(|(number, it)| is_wanted(**number, it))
                .map(|(number, it)| self.listed(*number, it))
                .collect()
        };
        let text = |key: &str| body[key].as_str().unwrap_or_default().to_owned();
        let number = path
            .get(1)
            .and_then(|number| number.parse().ok())
            .filter(|number| hub.issues.contains_key(number));
        let number = match (method, path, number) {
            ("GET", [], _) => {
                return Ok(
                    json!({"clone_url": self.origin.root.join("app.git"), "default_branch": "main"}),
                );
            }
            ("GET", ["issues"], _) => {
                return Ok(list(hub, &|_, it| {
                    filter("creator").as_ref() == Some(&it.author)
                        && (!it.closed || filter("state").is_some())
                }));
            }
            ("GET", ["pulls"], _) => {
                return Ok(list(hub, &|_, it| {
                    it.branches.as_ref().map(|(head, _)| format!("acme:{head}")) == filter("head")
                }));
            }
            ("GET", ["issues", _, "sub_issues"], Some(parent)) => {
                return Ok(list(hub, &|number, _| {
                    hub.issues[&parent].sub_issues.contains(&number)
                }));
            }
            ("GET", ["issues" | "pulls", _], Some(number)) => number,
            ("POST", [kind @ ("issues" | "pulls")], _) => {
                let branches = (*kind == "pulls").then(|| (text("head"), text("base")));
                if text("title").chars().count() > 256
                    || (branches.is_some()
                        && hub
                            .issues
                            .values()
                            .any(|it| !it.closed && it.branches == branches))
                {
                    return Err(Fault::status(422));
                }
                hub.open(Issue {
                    title: text("title"),
                    body: text("body"),
                    author: login.into(),
                    branches,
                    ..Issue::default()
                })
            }
            ("POST", ["issues", _, "sub_issues"], Some(parent)) => {
                hub.issue(parent)
                    .sub_issues
                    .push(body["sub_issue_id"].as_u64().unwrap() - 1000);
                parent
            }
            ("PATCH", ["issues", _], Some(number)) => {
                (hub.issue(number).closed, hub.issue(number).body) =
                    (body["state"] == "closed", text("body"));
                number
            }
            _ => return Err(Fault::status(404)),
        };
        Ok(self.listed(number, &hub.issues[&number]))
    }

    pub(super) fn issue_node(&self, hub: &Hub, number: u64, start: usize) -> Value {
        let issue = &hub.issues[&number];
        let place = format!(
            "{}/{number}",
            if issue.branches.is_some() {
                "pull"
            } else {
                "issues"
            }
        );
        let mut node = json!({
            "__typename": "Issue", "number": number, "url": format!("https://github.com/acme/app/{place}"), "title": issue.title,
            "body": issue.body, "closed": issue.closed, "locked": issue.locked, "createdAt": "2026-01-01T00:00:00Z",
            "author": actor(Some(&issue.author)), "editor": actor(issue.editor.as_deref()), "comments": page(&issue.comments, &place, start),
        });
        let more = match &issue.branches {
            None => {
                let pulls = hub.issues.iter().filter(|(_, pull)| closes(pull, number));
                let nodes: Vec<Value> = pulls
                    .map(|(number, pull)| json!({"number": number, "closed": pull.closed, "isCrossRepository": false}))
                    .collect();
                json!({"closedByPullRequestsReferences": {"nodes": nodes}})
            }
            Some((head, base)) => {
                let closed: Vec<Value> = hub
                    .issues
                    .keys()
                    .filter(|other| closes(issue, **other))
                    .map(|other| self.issue_node(hub, *other, 0))
                    .collect();
                json!({
                    "__typename": "PullRequest", "merged": issue.merged, "headRefName": head, "baseRefName": base,
                    "baseRefOid": hub.ci.merged_onto.clone().unwrap_or_else(|| self.tip(base)), "isCrossRepository": false, "maintainerCanModify": true,
                    "headRepository": {"url": self.origin.root.join("app")}, "closingIssuesReferences": {"nodes": closed},
                })
            }
        };
        node.as_object_mut()
            .unwrap()
            .extend(more.as_object().cloned().unwrap());
        node
    }
}
