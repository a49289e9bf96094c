//! One try at getting a reply, whether from a child process, a pane or an endpoint.

use std::ffi::OsStr;

use super::cancel::CancelToken;
use super::definition::Seat;
use super::reply::REPLY_LIMIT;
use super::vendor::CliCall;
use crate::config::Settings;
use crate::engine::{Cause, Event, Fault, Usage};
use crate::store::Journal;
use crate::text::Secrets;

pub struct AttemptContext<'a> {
    pub seat: &'a Seat,
    pub call: CliCall<'a>,
    pub settings: &'a Settings,
    pub secrets: &'a Secrets,
    pub journal: &'a Journal,
    pub emit: &'a dyn Fn(Event),
    pub cancel_token: &'a CancelToken,
    /// The same for all calls of one agent-loop process.
    pub invocation_id: &'a OsStr,
}

pub struct Attempt {
    pub outcome: Result<String, Fault>,
    pub model: Option<String>,
    pub usage: Usage,
}

pub fn reply_too_long() -> Fault {
    Fault::new(
        Cause::Malformed,
        format!("its reply is over the limit of {} MB", REPLY_LIMIT >> 20),
    )
}
