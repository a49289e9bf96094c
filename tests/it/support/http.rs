//! Just enough of an HTTP server to misbehave on purpose, which the libraries will not.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub authorization: String,
    pub body: Value,
}

/// What the client gets in place of the answer.
#[derive(Debug, Clone)]
pub enum Fault {
    Reply(u16, String, Value),
    Drop,
    Hang,
}

impl Fault {
    pub fn status(status: u16) -> Self {
        Self::Reply(status, String::new(), Value::Null)
    }
}

type Handler = dyn Fn(Request) -> Result<Value, Fault> + Send + Sync;

/// Serves on loopback until the process ends, and returns the port.
pub fn serve(handler: Arc<Handler>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handler = handler.clone();
            thread::spawn(move || answer(&stream, &*handler));
        }
    });
    port
}

fn answer(mut stream: &TcpStream, handler: &Handler) -> Option<()> {
    let (mut reader, mut head) = (BufReader::new(stream), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        reader
            .read_until(b'\n', &mut head)
            .ok()
            .filter(|length| *length > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).ok()?;
    let header = |name: &str| {
        parsed
            .headers
            .iter()
            .find(|it| it.name.eq_ignore_ascii_case(name))
            .map(|it| String::from_utf8_lossy(it.value).into_owned())
    };
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let (method, path, authorization) = (
        parsed.method?.into(),
        parsed.path?.into(),
        header("authorization").unwrap_or_default(),
    );
    let (status, headers, body) = match handler(Request {
        method,
        path,
        authorization,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    }) {
        Ok(body) => (200, String::new(), body),
        Err(Fault::Reply(status, headers, body)) => (status, headers, body),
        Err(Fault::Drop) => return None,
        Err(Fault::Hang) => return reader.read_to_end(&mut Vec::new()).ok().map(drop),
    };
    let body = body.as_str().map_or_else(|| body.to_string(), Into::into);
    stream
        .write_all(
            format!(
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n{body}",
                body.len()
            )
            .as_bytes(),
        )
        .ok()
}
