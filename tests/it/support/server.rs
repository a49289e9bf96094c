//! A running `agent-loop serve`, spoken to over plain sockets so that every header is the test's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::Value;

use super::Place;

pub const PATIENCE: Duration = Duration::from_secs(90);

/// Dropping it is a SIGKILL.
pub struct Served {
    pub process: Child,
    pub host: String,
}

pub struct Answer {
    pub status: u16,
    pub head: String,
    pub body: Value,
}

impl Place {
    pub fn serve(&self) -> Served {
        self.serve_with("serve --port 0")
    }

    pub fn serve_with(&self, args: &str) -> Served {
        let mut command = self.command(env!("CARGO_BIN_EXE_agent-loop"), &format!("{args} -q"));
        let (mut process, mut line) = (
            command
                .env("TMPDIR", &self.root)
                .stderr(Stdio::inherit())
                .spawn()
                .unwrap(),
            String::new(),
        );
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        Served {
            process,
            host: line.trim().replace("http://", ""),
        }
    }
}

impl Served {
    fn send(&self, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    /// `headers` are lines, in which `HOST` stands for the server's own address.
    pub fn raw(&self, request: &str, headers: &[&str], body: &str) -> Answer {
        let headers: String = headers
            .iter()
            .map(|line| format!("{}\r\n", line.replace("HOST", &self.host)))
            .collect();
        let length = if body.is_empty() {
            String::new()
        } else {
            format!("Content-Length: {}\r\n", body.len())
        };
        let mut text = String::new();
        self.send(&format!(
            "{request} HTTP/1.1\r\nConnection: close\r\n{headers}{length}\r\n{body}"
        ))
        .read_to_string(&mut text)
        .unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer {
            status: head[9..12].parse().unwrap(),
            head: head.into(),
            body: serde_json::from_str(body).unwrap_or(body.into()),
        }
    }

    #[track_caller]
    pub fn ask(&self, request: &str, body: Value, status: u16) -> Value {
        let answer = self.raw(
            request,
            &["Host: HOST", "Content-Type: application/json"],
            &body.to_string(),
        );
        assert_eq!(answer.status, status, "{request} {body}: {}", answer.body);
        answer.body
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let answer = self.raw(&format!("GET {path}"), &["Host: HOST"], "");
        assert_eq!(answer.status, 200, "{path}: {}", answer.body);
        answer.body
    }

    /// The runs that the server tells of from now on.
    pub fn events(&self) -> impl Iterator<Item = Value> + use<> {
        let stream = self.send(&format!(
            "GET /api/events HTTP/1.0\r\nHost: {}\r\n\r\n",
            self.host
        ));
        let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("retry:")).unwrap();
        lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
    }

    /// The newest flow, once it is so.
    #[track_caller]
    pub fn until(&self, is_so: impl Fn(&Value) -> bool) -> Value {
        let (mut events, flow) = (self.events(), || self.get("/api/flows")["flows"][0].clone());
        loop {
            match flow() {
                flow if is_so(&flow) => return flow,
                flow => assert!(events.next().is_some(), "it stays at {flow:#}"),
            }
        }
    }

    #[track_caller]
    pub fn reaches(&self, state: &str, rounds: usize) -> Value {
        self.until(|flow| {
            flow["state"] == state && flow["rounds"].as_array().unwrap().len() == rounds
        })
    }

    /// An action on the newest flow, which it returns.
    #[track_caller]
    pub fn steer(&self, action: Value, status: u16) -> Value {
        let id = self.get("/api/flows")["flows"][0]["id"].clone();
        self.ask(
            &format!("PATCH /api/flows/{}", id.as_str().unwrap()),
            action,
            status,
        )["flow"]
            .clone()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
