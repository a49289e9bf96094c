//! A stateful GitHub that begins with one pull request, acme/app#7. Its branches are in a real bare repository.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use serde_json::{Value, json};

pub use super::http::Request;
use super::http::{Fault, serve};
use super::{Bots, Ci, Issue, Place, World};

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: u64,
    pub author: Option<String>,
    pub editor: Option<String>,
    pub body: String,
    pub minimized: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Before,
    After,
}

type Hook = Arc<dyn Fn(&Request, When) -> Option<Fault> + Send + Sync>;

#[derive(Default)]
pub struct Hub {
    /// Those of #7.
    pub comments: Vec<Comment>,
    /// The other issues and pull requests, by number.
    pub issues: BTreeMap<u64, Issue>,
    /// Inline comments, each with `author` and `resolved`.
    pub threads: Vec<Value>,
    /// Fields of the pull request that differ from the usual.
    pub pull: Value,
    pub requests: Vec<Request>,
    pub ci: Ci,
    /// What is labelled, and by whom.
    pub labellers: BTreeMap<u64, String>,
    pub bots: Bots,
    pub(super) port: u16,
    hook: Option<Hook>,
    last_id: u64,
}

#[derive(Clone)]
pub struct GitHub {
    hub: Arc<Mutex<Hub>>,
    /// The bare repository.
    pub origin: Place,
    pub port: u16,
}

impl Request {
    pub fn is_write(&self) -> bool {
        self.body["query"]
            .as_str()
            .map_or(self.method != "GET", |query| query.starts_with("mutation"))
    }
}

impl World {
    /// Opens the pull request from `feature`, and logs in as alice. Any login but `reader` and
    /// `stranger` has write access.
    pub fn github(&mut self) -> GitHub {
        self.git("clone -q --bare . ../app.git");
        self.git("remote add origin https://github.com/acme/app.git");
        for (branch, commit) in ["main", "feature"]
            .into_iter()
            .zip(self.git("rev-parse main feature").lines())
        {
            self.write(
                format!("../app.git/refs/heads/{branch}"),
                format!("{commit}\n"),
            );
        }
        let (hub, origin) = (Arc::new(Mutex::new(Hub::default())), self.at("app.git"));
        let github = GitHub {
            hub,
            origin,
            port: 0,
        };
        let server = github.clone();
        let port = serve(Arc::new(move |request| server.handle(&request)));
        github.hub().port = port;
        self.set("GITHUB_API_URL", &format!("http://127.0.0.1:{port}"))
            .set("GH_TOKEN", "token-of-alice");
        GitHub { port, ..github }
    }
}

impl Hub {
    pub fn post(&mut self, author: &str, body: &str) {
        self.post_on(7, author, body);
    }

    pub fn comments_on(&mut self, number: u64) -> &mut Vec<Comment> {
        if number == 7 {
            &mut self.comments
        } else {
            &mut self.issues.get_mut(&number).unwrap().comments
        }
    }

    pub(super) fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        (1 << 33) + self.last_id
    }

    pub fn post_on(&mut self, number: u64, author: &str, body: &str) -> u64 {
        let id = self.new_id();
        self.comments_on(number).push(Comment {
            id,
            author: Some(author.into()),
            editor: None,
            body: body.into(),
            minimized: false,
        });
        id
    }
}

impl GitHub {
    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap()
    }

    /// Asked before and after each request takes effect.
    pub fn intercept(
        &self,
        hook: impl Fn(&Request, When) -> Option<Fault> + Send + Sync + 'static,
    ) {
        self.hub().hook = Some(Arc::new(hook));
    }

    pub fn head(&self) -> String {
        self.tip("feature")
    }

    /// Read from the file where there is one, since a test may start thousands of gits otherwise.
    pub fn tip(&self, branch: &str) -> String {
        let loose = std::fs::read_to_string(self.origin.repo.join("refs/heads").join(branch));
        loose.map_or_else(
            |_| self.origin.git(&format!("rev-parse {branch}")),
            |commit| commit.trim().to_owned(),
        )
    }

    /// A colleague's commit on top of `parent`, pushed with force.
    pub fn push(&self, parent: &str, files: &[(&str, &str)]) -> String {
        self.push_to("feature", parent, files)
    }

    pub fn push_to(&self, branch: &str, parent: &str, files: &[(&str, &str)]) -> String {
        let folder = format!("colleague-{}", fastrand::u32(..));
        self.origin.git(&format!("clone -q . ../{folder}"));
        let clone = self.origin.at(&folder);
        clone.git(&format!("checkout -q origin/{parent}"));
        let commit = clone.commit(files);
        clone.git(&format!("push -qf origin HEAD:refs/heads/{branch}"));
        commit
    }

    /// The decoded metadata of each record.
    pub fn records(&self) -> Vec<Value> {
        self.records_on(7)
    }

    pub fn records_on(&self, number: u64) -> Vec<Value> {
        let decode = |comment: &Comment| {
            let payload = comment
                .body
                .split_once("<!-- AGENT_LOOP_META: v1_")?
                .1
                .split_once(' ')?
                .0;
            let (packed, mut text) = (
                base64::engine::general_purpose::URL_SAFE
                    .decode(payload)
                    .ok()?,
                String::new(),
            );
            flate2::read::ZlibDecoder::new(&packed[..])
                .read_to_string(&mut text)
                .ok()?;
            serde_json::from_str(&text).ok()
        };
        self.hub()
            .comments_on(number)
            .iter()
            .filter_map(decode)
            .collect()
    }

    /// The records, as `reviewer1 coder2 reviewer2`.
    pub fn ledger(&self) -> String {
        self.ledger_on(7)
    }

    pub fn ledger_on(&self, number: u64) -> String {
        self.records_on(number)
            .iter()
            .map(|meta| format!("{}{}", meta["role"].as_str().unwrap(), meta["round_number"]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn handle(&self, request: &Request) -> Result<Value, Fault> {
        self.hub().requests.push(request.clone());
        let hook = self.hub().hook.clone();
        let fault = |when| {
            hook.as_ref()
                .and_then(|hook| hook(request, when))
                .map_or(Ok(()), Err)
        };
        fault(When::Before)?;
        let reply = self.route(
            request,
            request
                .authorization
                .strip_prefix("Bearer token-of-")
                .ok_or(Fault::status(401))?,
        )?;
        fault(When::After).map(|()| reply)
    }

    fn route(&self, request: &Request, login: &str) -> Result<Value, Fault> {
        let (mut hub, body) = (self.hub(), &request.body);
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let path: Vec<&str> = path
            .trim_start_matches("/api/v3")
            .trim_start_matches("/repos/acme/app")
            .split('/')
            .skip(1)
            .collect();
        if let Some(reply) = self.route_bots(&mut hub, &request.method, &path, body) {
            return Ok(reply);
        }
        match (request.method.as_str(), &path[..]) {
            ("POST", ["graphql"] | ["api", "graphql"]) => {
                return Ok(self.graphql(&mut hub, body, login));
            }
            ("POST", ["issues", _, "comments"])
                if body["body"].as_str().unwrap().chars().count() > 65_536 =>
            {
                return Err(Fault::status(422));
            }
            ("POST", ["issues", number, "comments"]) => {
                let text = body["body"].as_str().unwrap();
                return Ok(json!({"id": hub.post_on(number.parse().unwrap(), login, text)}));
            }
            ("DELETE", ["issues", "comments", id]) => {
                hub.comments.retain(|comment| comment.id.to_string() != *id);
                hub.issues.values_mut().for_each(|issue| {
                    issue
                        .comments
                        .retain(|comment| comment.id.to_string() != *id)
                });
            }
            ("DELETE", ["pulls", "comments", id]) => drop(hub.threads.remove(id.parse().unwrap())),
            ("GET", ["collaborators", who, "permission"]) => {
                return Ok(json!({"permission": permission(who).to_lowercase()}));
            }
            ("POST", ["pulls", "7", "reviews"]) => {
                let thread = |it: &Value| json!({"path": it["path"], "line": it["line"], "body": it["body"], "author": login, "resolved": false});
                hub.threads
                    .extend(body["comments"].as_array().unwrap().iter().map(thread));
            }
            (method, path) => {
                let landing = self.route_landing(&mut hub, method, path, query, body);
                return landing.unwrap_or_else(|| {
                    self.route_issues(&mut hub, method, path, query, body, login)
                });
            }
        }
        Ok(json!({}))
    }

    fn graphql(&self, hub: &mut Hub, body: &Value, login: &str) -> Value {
        let (query, variables) = (body["query"].as_str().unwrap(), &body["variables"]);
        let (number, start) = (
            variables["number"].as_u64().unwrap_or(7),
            variables["after"]
                .as_str()
                .map_or(0, |cursor| cursor.parse().unwrap()),
        );
        if let Some(repository) = self
            .query_labels(hub, query, variables)
            .or_else(|| self.query_landing(hub, query, variables))
        {
            return json!({"data": {"repository": repository}});
        }
        if query.contains("minimizeComment") {
            let ids: Vec<&Value> = variables.as_object().unwrap().values().collect();
            let on_issues = hub.issues.values_mut().flat_map(|it| &mut it.comments);
            for comment in hub.comments.iter_mut().chain(on_issues) {
                comment.minimized |= ids.contains(&&json!(format!("IC_{}", comment.id)));
            }
            return json!({"data": {}});
        }
        if let Some(branch) = variables["branch"].as_str() {
            return json!({"data": {"repository": {"pullRequests": {"nodes": self.pulls_of(hub, branch)}}}});
        }
        let mut pull = if query.contains("resolveReviewThread") {
            hub.threads[variables["id"].as_str().unwrap().parse::<usize>().unwrap()]["resolved"] =
                true.into();
            Value::Null
        } else if !query.contains("issueOrPullRequest") && query.contains("reviewThreads") {
            json!({"reviewThreads": review_threads(hub)})
        } else if hub.issues.contains_key(&number) {
            self.issue_node(hub, number, start)
        } else if number != 7 {
            return json!({"data": null, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to an issue or pull request."}]});
        } else {
            let mut pull = json!({
                "__typename": "PullRequest", "url": "https://github.com/acme/app/pull/7", "title": "Add add() (tested)", "body": "",
                "closed": false, "merged": false, "headRefName": "feature", "baseRefName": "main", "baseRefOid": self.tip("main"),
                "isCrossRepository": false, "maintainerCanModify": true, "headRepository": {"url": self.origin.root.join("app")},
                "comments": page(&hub.comments, "pull/7", start), "latestOpinionatedReviews": hub.bots.writers_verdicts(),
                "reviewThreads": review_threads(hub),
            });
            pull.as_object_mut()
                .unwrap()
                .extend(hub.pull.as_object().cloned().unwrap_or_default());
            pull
        };
        if let Some(head) = pull["headRefName"]
            .as_str()
            .filter(|_| variables["checks"] == true)
        {
            pull["commits"] = json!({"nodes": [{"commit": self.rollup(hub, &self.tip(head))}]});
        }
        let rights = (!login.ends_with("[bot]")).then(|| permission(login));
        let repository = json!({"id": "R_1", "mergeCommitAllowed": false, "squashMergeAllowed": true, "rebaseMergeAllowed": true, "nameWithOwner": "acme/app", "url": self.origin.root.join("app"), "defaultBranchRef": {"name": "main"}, "viewerPermission": rights, "thread": pull, "pullRequest": pull});
        json!({"data": {"viewer": {"login": login}, "repository": repository}})
    }
}

fn review_threads(hub: &Hub) -> Value {
    let node = |(id, it): (usize, &Value)| {
        let ours = json!({"fullDatabaseId": id, "body": it["body"], "author": actor(it["author"].as_str())});
        let first = it["posts"].get(0).unwrap_or(&ours);
        json!({"id": id.to_string(), "isResolved": it["resolved"], "path": it["path"], "line": it["line"], "comments": {"nodes": [first]}})
    };
    json!({"nodes": hub.threads.iter().enumerate().map(node).collect::<Vec<_>>()})
}

pub(super) fn actor(login: Option<&str>) -> Option<Value> {
    login.map(|it| json!({"__typename": if it.ends_with("[bot]") { "Bot" } else { "User" }, "login": it.trim_end_matches("[bot]")}))
}

pub(super) fn page(comments: &[Comment], place: &str, start: usize) -> Value {
    let node = |it: &Comment| {
        let url = format!("https://github.com/acme/app/{place}#issuecomment-{}", it.id);
        json!({"fullDatabaseId": it.id.to_string(), "id": format!("IC_{}", it.id), "isMinimized": it.minimized, "url": url, "body": it.body, "author": actor(it.author.as_deref()), "editor": actor(it.editor.as_deref())})
    };
    let info = json!({"hasNextPage": start + 100 < comments.len(), "endCursor": (start + 100).to_string()});
    json!({"pageInfo": info, "nodes": comments.iter().skip(start).take(100).map(node).collect::<Vec<_>>()})
}

pub(super) fn permission(login: &str) -> &'static str {
    if ["reader", "stranger"].contains(&login) {
        "READ"
    } else {
        "WRITE"
    }
}
