//! Asks the server of this state folder.

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::Value;

use crate::error::{Failure, FailureKind};
use crate::server;
use crate::store::Dirs;

pub struct Client {
    http: reqwest::Client,
    url: String,
}

impl Client {
    pub fn new() -> Result<Self> {
        let http = crate::transport::builder()
            .no_proxy()
            .tls_certs_only([])
            .build()?;
        Ok(Self {
            http,
            url: server::url(server::port_of_running(&Dirs::from_environment()?)?),
        })
    }

    pub async fn ask(&self, method: Method, route: &str, body: Option<Value>) -> Result<Value> {
        let mut request = self
            .http
            .request(method, format!("{}/api/{route}", self.url));
        if let Some(body) = &body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(|_| server::no_server())?;
        let kind = match response.status().as_u16() {
            200 => None,
            400 => Some(FailureKind::Usage),
            503 => Some(FailureKind::Unavailable),
            _ => Some(FailureKind::Error),
        };
        let answer: Value = response
            .json()
            .await
            .with_context(|| format!("{} is not an agent-loop server", self.url))?;
        let text = |key: &str| answer[key].as_str().unwrap_or_default();
        match kind {
            Some(kind) => Err(Failure::of(kind, text("error"), text("hint")).into()),
            None => Ok(answer),
        }
    }
}
