//! The fake GitHub's review threads, and a scripted bot that answers our requests.

use std::sync::Arc;

use serde_json::{Value, json};

use super::github::{actor, permission};
use super::{GitHub, Hub, World};

pub const GEMINI: &str = "gemini-code-assist[bot]";
pub const SIGN: &str = "![high](https://example.com/high.svg)\n\nadd() subtracts its arguments.";
pub const NOTHING: &str = "I have no feedback to provide.";

type Script = Arc<dyn Fn(&mut Writer<'_>) + Send + Sync>;

#[derive(Default)]
pub struct Bots {
    script: Option<Script>,
    reviews: Vec<Value>,
    thumbs_up: Vec<Value>,
    pub requested_reviewers: Vec<Value>,
    /// A head, and its `calc.py`.
    source: (String, String),
}

/// Writes on the pull request's head under one login.
pub struct Writer<'a> {
    hub: &'a mut Hub,
    pub login: &'a str,
    pub source: String,
}

/// Each post is a second later than the one before, long ago.
fn time(id: u64) -> String {
    jiff::Timestamp::from_second(1_700_000_000 + i64::from(id as u32))
        .unwrap()
        .to_string()
}

impl Writer<'_> {
    fn post(&mut self, body: &str) -> Value {
        let id = self.hub.new_id();
        json!({
            "fullDatabaseId": id, "url": format!("https://github.com/acme/app/pull/7#discussion_r{id}"), "body": body,
            "author": actor(Some(self.login)), "createdAt": time(id), "commit": {"oid": self.hub.bots.source.0}, "diffHunk": self.source,
        })
    }

    /// It is outdated once that line of `calc.py` is gone. Returns the thread's place.
    pub fn thread(&mut self, line: usize, body: &str) -> usize {
        let (quote, opening) = (
            self.source.lines().nth(line - 1).unwrap().to_owned(),
            self.post(body),
        );
        self.hub
            .threads
            .push(json!({"path": "calc.py", "line": line, "quote": quote, "resolved": false, "posts": [opening]}));
        self.hub.threads.len() - 1
    }

    pub fn reply(&mut self, thread: usize, body: &str) {
        let reply = self.post(body);
        self.hub.threads[thread]["posts"]
            .as_array_mut()
            .unwrap()
            .push(reply);
        self.review("");
    }

    pub fn review(&mut self, body: &str) {
        self.review_as("COMMENTED", body);
    }

    pub fn review_as(&mut self, state: &str, body: &str) {
        let mut review = self.post(body);
        review["state"] = state.into();
        self.hub.bots.reviews.push(review);
    }

    pub fn comment(&mut self, body: &str) {
        self.hub.post(self.login, body);
    }

    pub fn thumbs_up(&mut self) {
        let at = time(self.hub.new_id());
        self.hub
            .bots
            .thumbs_up
            .push(json!({"reactedAt": at, "node": actor(Some(self.login))}));
    }

    /// Raises the planted bug for as long as it is there.
    pub fn honestly(&mut self) {
        if self.source.contains("a - b") {
            self.thread(2, SIGN);
        } else {
            self.review(NOTHING)
        }
    }
}

/// Gemini has found the planted bug, and answers each request with this.
pub fn world_with_bot(script: impl Fn(&mut Writer<'_>) + Send + Sync + 'static) -> (World, GitHub) {
    let (world, github) = world_with_quiet_bot(script);
    github.write_as(GEMINI, |bot| bot.honestly());
    (world, github)
}

/// It has yet to write anything.
pub fn world_with_quiet_bot(
    script: impl Fn(&mut Writer<'_>) + Send + Sync + 'static,
) -> (World, GitHub) {
    let mut world = World::new();
    let github = world.github();
    world
        .set("AGENT_LOOP_BOT_POLL_INTERVAL", "0.01")
        .set("AGENT_LOOP_BOT_QUIET_PERIOD", "0")
        .set("AGENT_LOOP_BOT_TIMEOUT", "60");
    github.set_bot(script);
    (world, github)
}

impl Bots {
    /// Each writer's latest review that approves, requests changes or was dismissed.
    pub(super) fn writers_verdicts(&self) -> Value {
        let mut latest = std::collections::BTreeMap::new();
        for review in self
            .reviews
            .iter()
            .filter(|review| review["state"] != "COMMENTED")
        {
            latest.insert(review["author"]["login"].as_str().unwrap(), review);
        }
        latest.retain(|login, _| permission(login) == "WRITE");
        json!({"nodes": latest.values().collect::<Vec<_>>()})
    }
}

impl GitHub {
    pub fn set_bot(&self, script: impl Fn(&mut Writer<'_>) + Send + Sync + 'static) {
        self.hub().bots.script = Some(Arc::new(script));
    }

    pub fn write_as<T>(&self, login: &str, write: impl FnOnce(&mut Writer<'_>) -> T) -> T {
        write(&mut self.writer(&mut self.hub(), login))
    }

    fn writer<'a>(&self, hub: &'a mut Hub, login: &'a str) -> Writer<'a> {
        if hub.bots.source.0 != self.head() {
            hub.bots.source = (self.head(), self.origin.git("show feature:calc.py"));
        }
        Writer {
            source: hub.bots.source.1.clone(),
            hub,
            login,
        }
    }

    /// The first line of each comment that has this in it.
    pub fn comments_with(&self, text: &str) -> Vec<String> {
        let hub = self.hub();
        hub.comments
            .iter()
            .filter(|it| it.body.contains(text))
            .map(|it| it.body.lines().next().unwrap().into())
            .collect()
    }

    pub fn bot_requests(&self) -> Vec<String> {
        self.comments_with("AGENT_LOOP_BOT_REQUEST")
    }

    /// The first line of each.
    pub fn replies(&self, thread: usize) -> Vec<String> {
        let posts = self.hub().threads[thread]["posts"]
            .as_array()
            .unwrap()
            .clone();
        posts[1..]
            .iter()
            .map(|post| {
                post["body"]
                    .as_str()
                    .unwrap()
                    .lines()
                    .next()
                    .unwrap()
                    .into()
            })
            .collect()
    }

    pub fn resolved(&self) -> Vec<bool> {
        self.hub()
            .threads
            .iter()
            .map(|thread| thread["resolved"] == true)
            .collect()
    }

    pub(super) fn route_bots(
        &self,
        hub: &mut Hub,
        method: &str,
        path: &[&str],
        body: &Value,
    ) -> Option<Value> {
        let (text, query) = (
            body["body"].as_str().unwrap_or_default(),
            body["query"].as_str().unwrap_or_default(),
        );
        let is = |id: &str, post: &Value| post["fullDatabaseId"].as_u64() == id.parse().ok();
        let holding = |hub: &Hub, id: &str| {
            hub.threads.iter().position(|it| {
                it["posts"]
                    .as_array()
                    .is_some_and(|posts| posts.iter().any(|post| is(id, post)))
            })
        };
        match (method, path) {
            _ if query.contains("query Activity") => {
                return Some(self.activity(hub, &body["variables"]));
            }
            _ if query.contains("query Replies") => {
                let thread =
                    &hub.threads[body["variables"]["id"].as_str()?.parse::<usize>().ok()?];
                return Some(
                    json!({"data": {"node": {"comments": window(thread["posts"].as_array()?, &body["variables"]["after"], 100)}}}),
                );
            }
            ("POST", ["issues", "7", "comments"]) if text.contains("AGENT_LOOP_BOT_REQUEST") => {
                hub.post("alice", text);
                hub.bots.script.clone()?(&mut self.writer(hub, GEMINI));
            }
            ("POST", ["pulls", "7", "comments", id, "replies"]) => {
                let thread = holding(hub, id)?;
                self.writer(hub, "alice").reply(thread, text);
            }
            ("DELETE", ["pulls", "comments", id]) => {
                let thread = holding(hub, id)?;
                hub.threads[thread]["posts"]
                    .as_array_mut()?
                    .retain(|post| !is(id, post));
            }
            ("POST", ["pulls", "7", "requested_reviewers"]) => hub
                .bots
                .requested_reviewers
                .push(body["reviewers"][0].clone()),
            ("PATCH", ["issues", "comments", id]) => {
                let mut comments = hub
                    .comments
                    .iter_mut()
                    .chain(hub.issues.values_mut().flat_map(|it| &mut it.comments));
                comments.find(|comment| comment.id.to_string() == *id)?.body = text.into();
            }
            _ => return None,
        }
        Some(json!({}))
    }

    fn activity(&self, hub: &mut Hub, variables: &Value) -> Value {
        let source = self.writer(hub, GEMINI).source;
        let thread = |(id, it): (usize, &Value)| {
            Some(json!({
                "id": id.to_string(), "path": it["path"], "line": it["line"], "isResolved": it["resolved"], "resolvedBy": it["resolvedBy"],
                "isOutdated": !source.lines().any(|line| line == it["quote"]), "comments": window(it["posts"].as_array()?, &Value::Null, 20),
            }))
        };
        let comments = hub.comments.iter().map(|it| {
            json!({"fullDatabaseId": it.id, "url": format!("#issuecomment-{}", it.id), "body": it.body, "author": actor(it.author.as_deref()), "createdAt": time(it.id)})
        });
        let mut pull = json!({
            "createdAt": time(0), "headRefOid": self.head(),
            "reactionGroups": [{"content": "THUMBS_UP", "reactors": {"edges": hub.bots.thumbs_up}}],
        });
        let lists: [(&str, Vec<Value>); 3] = [
            (
                "reviewThreads",
                hub.threads.iter().enumerate().filter_map(thread).collect(),
            ),
            ("comments", comments.collect()),
            ("reviews", hub.bots.reviews.clone()),
        ];
        for (name, nodes) in lists.iter().filter(|(name, _)| variables[name] == true) {
            pull[name] = window(nodes, &variables[format!("{name}After")], 100);
        }
        json!({"data": {"repository": {"pullRequest": pull}}})
    }
}

fn window(nodes: &[Value], after: &Value, size: usize) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let info =
        json!({"hasNextPage": start + size < nodes.len(), "endCursor": (start + size).to_string()});
    json!({"pageInfo": info, "nodes": nodes.iter().skip(start).take(size).collect::<Vec<_>>()})
}
