//! Runs commands, and writes each down as a user meets it: what it printed, how it exited, and what it wrote to GitHub.

use std::io::Write;
use std::process::Stdio;
use std::sync::LazyLock;

use expect_test::Expect;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{GitHub, Place, Ran, Request, World};

const BINARY: &str = env!("CARGO_BIN_EXE_agent-loop");

/// What differs between runs or machines, and the name that takes its place.
static VARYING: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let patterns = [
        (r"(<!-- AGENT_[A-Z_]+: )[\w=-]{40,}", "$1<encoded>"),
        // The folder of a run or a repository is named after its path or address.
        (r"-[0-9a-f]{10}\b", "-<digest>"),
        (r"127\.0\.0\.1:\d+", "127.0.0.1:<port>"),
        (r"\bprocess \d+", "process <pid>"),
        // Times that a test chooses are in 2099, and stay.
        (
            r"\b20[2-8]\d-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?",
            "<time>",
        ),
        (r"\b\d{8}-\d{6}(-\d+)?", "<time>"),
        (r"\b(\d+m)?\d+s\b", "<duration>"),
        (r#"("seconds": )\d+"#, "$1<seconds>"),
        // Tokens are estimated from the length of the prompts, which hold paths.
        (r#"("(input|total)_tokens": )[1-9]\d*"#, "$1<tokens>"),
        (r"[\d.]+k? tokens", "<n> tokens"),
        // This one does not vary, but nobody could see it in a snapshot.
        (r"\u{2060}", "<word joiner>"),
    ];
    patterns
        .into_iter()
        .map(|(pattern, name)| (Regex::new(pattern).unwrap(), name))
        .collect()
});

/// A commit id, or a hash of something that may hold a commit id or a path.
static HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\b([0-9a-f]{7,8}|[0-9a-f]{12,64})\b").unwrap());

pub struct Conversation {
    place: Place,
    github: Option<GitHub>,
    requests_shown: usize,
    /// The short form of each hash so far. Its position is its name, so equal ids read as equal.
    hashes: Vec<String>,
}

/// One command and all that came of it.
#[must_use = "an exchange that is not compared with a snapshot tests nothing"]
pub struct Exchange {
    text: String,
    ran: Ran,
}

impl Conversation {
    pub fn local(world: &World) -> Self {
        let mut place = world.place.clone();
        let variables = [
            // Whether there is a note about cgroups depends on the machine, and a heartbeat on its load.
            ("AGENT_LOOP_CONTAINMENT_MODE", "off"),
            ("AGENT_LOOP_HEARTBEAT_SECONDS", "0"),
            ("TMPDIR", world.root.to_str().unwrap()),
        ];
        place
            .variables
            .extend(variables.map(|(name, value)| (name.into(), value.into())));
        Self {
            place,
            github: None,
            requests_shown: 0,
            hashes: Vec::new(),
        }
    }

    pub fn on_github(world: &World, github: &GitHub) -> Self {
        Self {
            github: Some(github.clone()),
            ..Self::local(world)
        }
    }

    /// For a command that the test must start itself, and then [`Self::write_down`].
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    pub fn run(&mut self, args: &str) -> Exchange {
        let ran = self.place.run(args);
        self.write_down(args, ran)
    }

    pub fn run_with_stdin(&mut self, args: &str, input: &Value) -> Exchange {
        let mut child = self
            .place
            .command(BINARY, args)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(input.to_string().as_bytes())
            .unwrap();
        self.write_down(
            &format!("{args} <<< '{input}'"),
            child.wait_with_output().unwrap().into(),
        )
    }

    /// Sets the scene with a command that has its snapshot elsewhere.
    #[track_caller]
    pub fn given(&mut self, args: &str, code: i32) -> Ran {
        let ran = self.place.run(args).exits(code);
        self.new_writes();
        ran
    }

    pub fn write_down(&mut self, args: &str, ran: Ran) -> Exchange {
        let mut text = format!("$ agent-loop {args}\n");
        text += &section("stderr", &ran.stderr);
        text += &section("stdout", &ran.stdout);
        for request in self.new_writes() {
            text += &describe(&request);
        }
        text += &format!("--- exit {}\n", ran.code);
        Exchange {
            text: self.with_stable_names(&text),
            ran,
        }
    }

    fn new_writes(&mut self) -> Vec<Request> {
        let Some(github) = &self.github else {
            return Vec::new();
        };
        let hub = github.hub();
        let writes = hub.requests[self.requests_shown..]
            .iter()
            .filter(|request| request.is_write())
            .cloned()
            .collect();
        self.requests_shown = hub.requests.len();
        writes
    }

    fn with_stable_names(&mut self, text: &str) -> String {
        let mut text = text
            .replace(BINARY, "<binary>")
            .replace(self.place.root.to_str().unwrap(), "<root>");
        for (pattern, name) in VARYING.iter() {
            text = pattern.replace_all(&text, *name).into_owned();
        }
        HASH.replace_all(&text, |found: &Captures| self.name_of_hash(&found[0]))
            .into_owned()
    }

    fn name_of_hash(&mut self, hash: &str) -> String {
        let short = hash[..7].to_owned();
        if !self.hashes.contains(&short) {
            self.hashes.push(short.clone());
        }
        let number = self
            .hashes
            .iter()
            .position(|known| *known == short)
            .unwrap()
            + 1;
        if hash == short {
            format!("<short-{number}>")
        } else {
            format!("<hash-{number}>")
        }
    }
}

impl Exchange {
    /// For what varies in one command only.
    #[track_caller]
    pub fn naming(self, pattern: &str, name: &str) -> Self {
        let pattern = Regex::new(pattern).unwrap();
        assert!(
            pattern.is_match(&self.text),
            "`{pattern}` is not in:\n{}",
            self.text
        );
        Self {
            text: pattern.replace_all(&self.text, name).into_owned(),
            ..self
        }
    }

    pub fn shows(self, snapshot: Expect) -> Ran {
        snapshot.assert_eq(&self.text);
        self.ran
    }
}

fn section(heading: &str, text: &str) -> String {
    match text {
        "" => String::new(),
        _ if text.ends_with('\n') => format!("--- {heading}\n{text}"),
        _ => format!("--- {heading}, with no newline at its end\n{text}\n"),
    }
}

fn describe(request: &Request) -> String {
    let path = request.path.trim_start_matches("/repos/acme/app/");
    format!(
        "--- GitHub: {} {path}\n{}",
        request.method,
        fields(&request.body)
    )
}

/// A `body` is quoted as its reader sees it, after the other fields. So are those of a review's `comments`.
fn fields(object: &Value) -> String {
    let mut text = String::new();
    for (key, value) in object.as_object().into_iter().flatten() {
        if key != "body" && key != "comments" {
            text += &format!("{key}: {value}\n");
        }
    }
    for line in object["body"].as_str().unwrap_or_default().lines() {
        text += &if line.is_empty() {
            ">\n".into()
        } else {
            format!("> {line}\n")
        };
    }
    for comment in object["comments"].as_array().into_iter().flatten() {
        text += &format!("--- with an inline comment\n{}", fields(comment));
    }
    text
}
