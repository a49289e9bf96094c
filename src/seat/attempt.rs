//! Runs a seat's CLI once, and watches it.

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep_until};

use super::reply::{REPLY_LIMIT, ends_with_reply};
use super::vendor::{CliCall, StreamEnd, Transcript};
use super::{TurnRunner, vendor};
use crate::engine::{Cause, Event, Fault, Role, Seating, Usage};
use crate::process::scope::Scope;
use crate::process::{CappedLog, Child, Launch, Lines, Stream, Tail};
use crate::store;
use crate::text::printable;

/// An event holds the reply, escaped and sometimes twice.
const EVENT_LIMIT: usize = 4 * REPLY_LIMIT;
const LONGEST_SHOWN: usize = 16 << 10;
/// How long a CLI may stay after its last event. Some idle for seconds, and some for ever.
const LINGER: Duration = Duration::from_millis(500);
/// Longer where the exit status still has something to say.
const LINGER_FOR_STATUS: Duration = Duration::from_secs(5);
/// How long a seat with no events must be silent after a reply for that reply to be its last word.
const SILENCE_AFTER_REPLY: Duration = Duration::from_secs(10);

pub(super) struct Attempt {
    pub outcome: Result<String, Fault>,
    pub model: Option<String>,
    pub usage: Usage,
}

pub(super) async fn attempt(turn_runner: &TurnRunner, job: &CliCall<'_>) -> Result<Attempt> {
    let note = |text| (turn_runner.emit)(Event::Note(text));
    let scope = Scope::plan(
        turn_runner.settings.containment(),
        job.request.role.into(),
        job.timeout,
        note,
    )
    .await?;
    let started = Instant::now();
    let mut child = Child::spawn(&Launch {
        scope,
        ..launch(turn_runner, job)?
    })?;
    let mut output = Output::new(turn_runner, job)?;
    output.seating.pid = child.pid();
    output.tell_seating();
    let mut last_output = started;
    let mut ended_at = None;
    let cut_short = loop {
        let (deadline, fault) = output.deadline(started, last_output, ended_at);
        tokio::select! {
            read = child.read() => match read {
                Some((stream, bytes)) => output.push(stream, bytes),
                None => break None,
            },
            () = sleep_until(deadline) => break Some(fault),
            fault = turn_runner.cancel_token.given() => break Some(Some(fault)),
        }
        last_output = Instant::now();
        ended_at = match output.transcript.ending {
            Some(_) if vendor::streams_events(job.seat) => ended_at.or(Some(last_output)),
            Some(_) => Some(last_output),
            None => None,
        };
        if output.transcript.text.len() > REPLY_LIMIT
            || output.transcript.ending == Some(StreamEnd::Rejected)
        {
            break Some(None);
        }
    };
    if !vendor::streams_events(job.seat) && cut_short == Some(None) && ended_at.is_some() {
        let seconds = SILENCE_AFTER_REPLY.as_secs();
        note(format!(
            "{} printed a reply and did not exit; it is ended after {seconds} s of silence",
            job.request.label
        ));
    }
    let report = match cut_short {
        None => child.wait().await,
        // It has had its time to leave; codex would sit out a grace period sending analytics.
        Some(_) if ended_at.is_some() => child.kill().await,
        Some(_) => child.stop().await,
    };
    let (mut transcript, stderr, dropped_events) = output.finish();
    if !vendor::streams_events(job.seat) && cut_short.is_none() {
        // It ended by itself, so its exit status decides.
        transcript.ending = None;
    }
    report
        .pressure()
        .into_iter()
        .for_each(|pressure| note(format!("{}: {pressure}", job.request.label)));
    let exhausted = report
        .exhaustion()
        .map(|limit| Fault::new(Cause::ResourceExhausted, limit));
    let outcome = match exhausted.or(cut_short.flatten()) {
        Some(fault) => Err(fault),
        None if transcript.text.len() > REPLY_LIMIT => Err(too_long()),
        None => {
            match transcript.conclude(job.seat, &report.exit, &stderr, &jiff::ZonedDateTime::now())
            {
                Err(fault) if fault.cause == Cause::Empty && dropped_events > 0 => Err(too_long()),
                outcome => outcome,
            }
        }
    };
    let guess = |text: &str| {
        if outcome.is_ok() {
            text.len().div_ceil(4) as u64
        } else {
            0
        }
    };
    let guessed = || Usage {
        input_tokens: guess(&job.request.prompt),
        output_tokens: guess(&transcript.text),
        estimated: true,
        ..Usage::default()
    };
    let usage = Usage {
        calls: 1,
        seconds: started.elapsed().as_secs(),
        ..transcript.usage.unwrap_or_else(guessed)
    };
    Ok(Attempt {
        outcome,
        model: transcript.model,
        usage,
    })
}

fn too_long() -> Fault {
    Fault::new(
        Cause::Malformed,
        format!("its reply is over the limit of {} MB", REPLY_LIMIT >> 20),
    )
}

fn launch(turn_runner: &TurnRunner, job: &CliCall<'_>) -> Result<Launch> {
    let request = job.request;
    let (prompt_file, stdin_file, request_file) = (
        job.scratch.join("prompt.md"),
        job.scratch.join("stdin"),
        job.scratch.join("request.json"),
    );
    store::write(&request_file, request.description().to_string())?;
    store::write(&prompt_file, &request.prompt)?;
    let invocation = vendor::invocation(job)?;
    let stdin = if invocation.stdin == request.prompt {
        prompt_file
    } else {
        store::write(&stdin_file, &invocation.stdin).map(|()| stdin_file)?
    };

    let mut environment = job
        .seat
        .environment(&turn_runner.settings, &job.scratch.join("no-gh-login"));
    environment
        .set("AGENT_LOOP_WORKDIR", job.workdir)
        .set("AGENT_LOOP_REQUEST", request_file)
        .set(
            "AGENT_LOOP_INVOCATION_ID",
            turn_runner.logs.file_name().unwrap_or_default(),
        );
    for (name, value) in turn_runner.settings.for_nested_tests() {
        environment.set(name, value);
    }
    for (name, value) in [
        ("AGENT_LOOP_SEAT_MODEL", &job.model.model),
        ("AGENT_LOOP_SEAT_EFFORT", &job.model.effort),
    ] {
        environment.set(name, value.as_deref().unwrap_or_default());
    }
    for (name, value) in invocation.variables {
        environment.set(name, value);
    }
    let command = &job.seat.settings.command;
    Ok(Launch {
        // Found from here, so that a relative PATH entry cannot pick a program from the checkout.
        program: job
            .seat
            .program()
            .map_or_else(|| command[0].clone().into(), Into::into),
        args: command[1..]
            .iter()
            .map(Into::into)
            .chain(invocation.args)
            .collect(),
        dir: Some(invocation.dir.unwrap_or_else(|| job.workdir.into())),
        environment,
        stdin: Some(stdin),
        pty: job.seat.settings.pty == Some(true),
        scope: None,
    })
}

/// Takes in a CLI's output, in bounded memory.
struct Output<'a> {
    turn_runner: &'a TurnRunner,
    job: &'a CliCall<'a>,
    transcript: Transcript,
    events: Lines,
    /// All of stdout, for a seat that prints only its reply.
    plain: Vec<u8>,
    stderr: Tail,
    logs: [CappedLog; 2],
    bytes: u64,
    seating: Seating,
    /// Of stdout and stderr, for whoever is watching.
    shown: [Lines; 2],
}

impl<'a> Output<'a> {
    fn new(turn_runner: &'a TurnRunner, job: &'a CliCall<'a>) -> Result<Self> {
        let log =
            |name: &str| CappedLog::create(&job.scratch.join(name), turn_runner.settings.log_limit);
        Ok(Self {
            turn_runner,
            job,
            transcript: Transcript::default(),
            events: Lines::new(EVENT_LIMIT),
            plain: Vec::new(),
            stderr: Tail::default(),
            logs: [log("stdout.log")?, log("stderr.log")?],
            bytes: 0,
            seating: Seating {
                transcript: Some(job.scratch.join("stdout.log")),
                ..Seating::default()
            },
            shown: [Lines::new(LONGEST_SHOWN), Lines::new(LONGEST_SHOWN)],
        })
    }

    fn tell_seating(&self) {
        (self.turn_runner.emit)(Event::Seated(self.job.request.role, self.seating.clone()));
    }

    /// Whole lines, so that no secret escapes by being cut in two.
    fn show(&mut self, stream: Stream, bytes: &[u8]) {
        let mut said = std::mem::take(&mut self.transcript.said);
        if stream == Stream::Stderr || !vendor::streams_events(self.job.seat) {
            self.shown[stream as usize].push(bytes, |line| {
                said.push(String::from_utf8_lossy(line).into_owned())
            });
        }
        if !said.is_empty() {
            let text = self.turn_runner.secrets.scrub(&said.join("\n"));
            (self.turn_runner.emit)(Event::TaskOutput {
                label: self.job.request.label.clone(),
                text,
            });
        }
        if let Some(session) = self.transcript.session.take() {
            self.seating.session = Some(printable(&session));
            self.tell_seating();
        }
    }

    fn push(&mut self, stream: Stream, bytes: &[u8]) {
        self.logs[stream as usize].write(bytes);
        self.bytes += bytes.len() as u64;
        match stream {
            Stream::Stderr => self.stderr.push(bytes),
            Stream::Stdout if vendor::streams_events(self.job.seat) => {
                self.events.push(bytes, |line| {
                    self.transcript.read_event(self.job.seat.agent, line)
                })
            }
            Stream::Stdout => {
                self.plain.extend_from_slice(bytes);
                // A coder may print its answer and go on working.
                let may_be_whole = self.job.request.role != Role::Coder
                    && bytes.len() < 32 << 10
                    && (self.transcript.ending.is_some() || memchr::memchr(b'}', bytes).is_some())
                    && self.plain.len() < 256 << 10;
                let is_whole = may_be_whole
                    && ends_with_reply(
                        &String::from_utf8_lossy(&self.plain),
                        self.job.request.kind,
                    );
                self.transcript.ending = is_whole.then_some(StreamEnd::Answered);
                if self.plain.len() > REPLY_LIMIT {
                    self.transcript.text = String::from_utf8_lossy(&self.plain).into_owned();
                }
            }
        }
        self.show(stream, bytes);
        let in_short = |doing: String| {
            self.turn_runner
                .secrets
                .scrub(&doing.replace(&format!("{}/", self.job.workdir.display()), ""))
        };
        (self.turn_runner.emit)(Event::TaskProgress {
            label: self.job.request.label.clone(),
            model: self.transcript.model.clone(),
            doing: self.transcript.doing.take().map(in_short),
            tokens: self.transcript.usage.map(|usage| usage.total_tokens()),
            bytes: self.bytes,
        });
    }

    /// When to stop waiting, and whether that would be a failure.
    fn deadline(
        &self,
        started: Instant,
        last_output: Instant,
        ended_at: Option<Instant>,
    ) -> (Instant, Option<Fault>) {
        let has_events = vendor::streams_events(self.job.seat);
        match ended_at {
            Some(ended_at) if has_events && self.transcript.ending == Some(StreamEnd::Answered) => {
                return (ended_at + LINGER, None);
            }
            Some(ended_at) if has_events => return (ended_at + LINGER_FOR_STATUS, None),
            // A seat that is still printing when its time is up has not answered.
            Some(ended_at) if ended_at < started + self.job.timeout => {
                return (ended_at + SILENCE_AFTER_REPLY, None);
            }
            _ => {}
        }
        // A tool call may be a long test run, and a seat without events is silent by nature.
        let patience = self.turn_runner.settings.inactivity_timeout.as_limit();
        let is_idle_first = has_events
            && self.transcript.running_tools.is_empty()
            && last_output + patience < started + self.job.timeout;
        if is_idle_first {
            let message = format!(
                "it was silent for {} s (inactivity_timeout)",
                patience.as_secs_f64()
            );
            return (
                last_output + patience,
                Some(Fault::new(Cause::Timeout, message)),
            );
        }
        (started + self.job.timeout, Some(self.job.timed_out()))
    }

    fn finish(mut self) -> (Transcript, String, usize) {
        self.events
            .finish(|line| self.transcript.read_event(self.job.seat.agent, line));
        if !vendor::streams_events(self.job.seat) && self.plain.len() <= REPLY_LIMIT {
            self.transcript.text = printable(&String::from_utf8_lossy(&self.plain));
        }
        (self.transcript, self.stderr.text(), self.events.dropped)
    }
}
