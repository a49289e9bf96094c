//! A stateful GitHub with one pull request, acme/app#7, whose branches are in a real bare repository.

use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::Engine;
use serde_json::{Value, json};

pub use super::http::Request;
use super::http::{Fault, serve};
use super::{Place, World};

#[derive(Debug, Clone)]
pub struct Comment {
    pub id: u64,
    pub author: Option<String>,
    pub editor: Option<String>,
    pub body: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum When {
    Before,
    After,
}

type Hook = Arc<dyn Fn(&Request, When) -> Option<Fault> + Send + Sync>;

#[derive(Default)]
pub struct Hub {
    pub comments: Vec<Comment>,
    /// Inline comments, each with `author` and `resolved`.
    pub threads: Vec<Value>,
    /// Fields of the pull request that differ from the usual.
    pub pull: Value,
    pub requests: Vec<Request>,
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
        !self.path.ends_with("/graphql") && self.method != "GET"
    }
}

impl World {
    /// Opens the pull request from `feature`, and logs in as alice. Any login but `reader` and
    /// `stranger` has write access.
    pub fn github(&mut self) -> GitHub {
        self.git("clone -q --bare . ../app.git");
        self.git("remote add origin https://github.com/acme/app.git");
        let (hub, origin) = (Arc::new(Mutex::new(Hub::default())), self.at("app.git"));
        let github = GitHub { hub, origin, port: 0 };
        let server = github.clone();
        let port = serve(Arc::new(move |request| server.handle(&request)));
        self.set("GITHUB_API_URL", &format!("http://127.0.0.1:{port}")).set("GH_TOKEN", "token-of-alice");
        GitHub { port, ..github }
    }
}

impl Hub {
    pub fn post(&mut self, author: &str, body: &str) {
        self.last_id += 1;
        self.comments.push(Comment {
            id: (1 << 33) + self.last_id,
            author: Some(author.into()),
            editor: None,
            body: body.into(),
        });
    }
}

impl GitHub {
    pub fn hub(&self) -> MutexGuard<'_, Hub> {
        self.hub.lock().unwrap()
    }

    /// Asked before and after each request takes effect.
    pub fn intercept(&self, hook: impl Fn(&Request, When) -> Option<Fault> + Send + Sync + 'static) {
        self.hub().hook = Some(Arc::new(hook));
    }

    pub fn head(&self) -> String {
        self.origin.git("rev-parse feature")
    }

    /// A colleague's commit on top of `parent`, pushed with force.
    pub fn push(&self, parent: &str, files: &[(&str, &str)]) -> String {
        let folder = format!("colleague-{}", fastrand::u32(..));
        self.origin.git(&format!("clone -q . ../{folder}"));
        let clone = self.origin.at(&folder);
        clone.git(&format!("checkout -q origin/{parent}"));
        let commit = clone.commit(files);
        clone.git("push -qf origin HEAD:refs/heads/feature");
        commit
    }

    /// The decoded metadata of each record.
    pub fn records(&self) -> Vec<Value> {
        let decode = |comment: &Comment| {
            let payload = comment.body.split_once("<!-- AGENT_LOOP_META: v1_")?.1.split_once(' ')?.0;
            let (packed, mut text) = (base64::engine::general_purpose::URL_SAFE.decode(payload).ok()?, String::new());
            flate2::read::ZlibDecoder::new(&packed[..]).read_to_string(&mut text).ok()?;
            serde_json::from_str(&text).ok()
        };
        self.hub().comments.iter().filter_map(decode).collect()
    }

    /// The records, as `reviewer1 coder2 reviewer2`.
    pub fn ledger(&self) -> String {
        self.records()
            .iter()
            .map(|meta| format!("{}{}", meta["role"].as_str().unwrap(), meta["round_number"]))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn handle(&self, request: &Request) -> Result<Value, Fault> {
        self.hub().requests.push(request.clone());
        let hook = self.hub().hook.clone();
        let fault = |when| hook.as_ref().and_then(|hook| hook(request, when)).map_or(Ok(()), Err);
        fault(When::Before)?;
        let reply =
            self.route(request, request.authorization.strip_prefix("Bearer token-of-").ok_or(Fault::status(401))?)?;
        fault(When::After).map(|()| reply)
    }

    fn route(&self, request: &Request, login: &str) -> Result<Value, Fault> {
        let (mut hub, body) = (self.hub(), &request.body);
        let path: Vec<&str> = request
            .path
            .trim_start_matches("/api/v3")
            .trim_start_matches("/repos/acme/app")
            .split('/')
            .skip(1)
            .collect();
        match (request.method.as_str(), &path[..]) {
            ("POST", ["graphql"] | ["api", "graphql"]) => return Ok(self.graphql(&mut hub, body, login)),
            ("POST", ["issues", "7", "comments"]) if body["body"].as_str().unwrap().chars().count() > 65_536 => {
                return Err(Fault::status(422));
            }
            ("POST", ["issues", "7", "comments"]) => hub.post(login, body["body"].as_str().unwrap()),
            ("DELETE", ["issues", "comments", id]) => hub.comments.retain(|comment| comment.id.to_string() != *id),
            ("DELETE", ["pulls", "comments", id]) => drop(hub.threads.remove(id.parse().unwrap())),
            ("GET", ["collaborators", who, "permission"]) => {
                return Ok(json!({"permission": permission(who).to_lowercase()}));
            }
            ("POST", ["pulls", "7", "reviews"]) => {
                let thread = |it: &Value| json!({"path": it["path"], "line": it["line"], "body": it["body"], "author": login, "resolved": false});
                hub.threads.extend(body["comments"].as_array().unwrap().iter().map(thread));
            }
            _ => return Err(Fault::status(404)),
        }
        Ok(json!({}))
    }

    fn graphql(&self, hub: &mut Hub, body: &Value, login: &str) -> Value {
        let (query, variables) = (body["query"].as_str().unwrap(), &body["variables"]);
        let actor = |login: Option<&str>| {
            login.map(|it| json!({"__typename": if it.ends_with("[bot]") { "Bot" } else { "User" }, "login": it.trim_end_matches("[bot]")}))
        };
        let pull = if query.contains("resolveReviewThread") {
            hub.threads[variables["id"].as_str().unwrap().parse::<usize>().unwrap()]["resolved"] = true.into();
            Value::Null
        } else if query.contains("reviewThreads") {
            let node = |(id, it): (usize, &Value)| json!({"id": id.to_string(), "isResolved": it["resolved"], "comments": {"nodes": [{"fullDatabaseId": id, "body": it["body"], "author": actor(it["author"].as_str())}]}});
            json!({"reviewThreads": {"nodes": hub.threads.iter().enumerate().map(node).collect::<Vec<_>>()}})
        } else if query.contains("closingIssuesReferences") {
            json!({"closingIssuesReferences": {"nodes": [{"title": "Adding", "body": "We need to add two numbers."}]}})
        } else if variables["number"].as_u64().is_some_and(|number| number != 7) {
            return json!({"data": null, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to an issue or pull request."}]});
        } else {
            let start = variables["after"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
            let node = |it: &Comment| {
                let url = format!("https://github.com/acme/app/pull/7#issuecomment-{}", it.id);
                json!({"fullDatabaseId": it.id.to_string(), "url": url, "body": it.body, "author": actor(it.author.as_deref()), "editor": actor(it.editor.as_deref())})
            };
            let page = json!({"hasNextPage": start + 100 < hub.comments.len(), "endCursor": (start + 100).to_string()});
            let mut pull = json!({
                "__typename": "PullRequest", "url": "https://github.com/acme/app/pull/7", "title": "Add add() (tested)", "body": "",
                "closed": false, "merged": false, "headRefName": "feature", "baseRefName": "main", "baseRefOid": self.origin.git("rev-parse main"),
                "isCrossRepository": false, "maintainerCanModify": true, "headRepository": {"url": self.origin.root.join("app")},
                "comments": {"pageInfo": page, "nodes": hub.comments.iter().skip(start).take(100).map(node).collect::<Vec<_>>()},
            });
            pull.as_object_mut().unwrap().extend(hub.pull.as_object().cloned().unwrap_or_default());
            pull
        };
        let rights = (!login.ends_with("[bot]")).then(|| permission(login));
        let repository = json!({"id": "R_1", "nameWithOwner": "acme/app", "url": self.origin.root.join("app"), "viewerPermission": rights, "thread": pull, "pullRequest": pull});
        json!({"data": {"viewer": {"login": login}, "repository": repository}})
    }
}

fn permission(login: &str) -> &'static str {
    if ["reader", "stranger"].contains(&login) { "READ" } else { "WRITE" }
}
