//! Runs a seat's CLI once as a child process, and watches it.

use std::time::Duration;

use anyhow::Result;

use super::acp::{Assignment, Dialogue};
use super::attempt::{Attempt, AttemptContext, reply_too_long};
use super::output::Output;
use super::reply;
use super::reply::REPLY_LIMIT;
use super::vendor::{StreamEnd, Transcript};
use crate::engine::{Cause, Event, Fault, Usage};
use crate::process::clock::{Instant, sleep_until, timeout};
use crate::process::scope::Scope;
use crate::process::{Child, Environment, Launch};
use crate::store;

/// How long a CLI may stay after its last event. Some idle for seconds, and some for ever.
const LINGER: Duration = Duration::from_millis(500);
/// The same after a failure, where the exit status may tell its cause.
const LINGER_FOR_STATUS: Duration = Duration::from_secs(5);
/// How long a seat with no events must be silent after a reply for that reply to count as final.
const SILENCE_AFTER_REPLY: Duration = Duration::from_secs(10);
/// How long an agent that speaks ACP is given to end a cancelled turn.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);

/// Why we stopped reading a child's output.
enum Stop {
    Exited,
    /// The output already decides the outcome, although the child still runs.
    OutputIsEnough,
    Failed(Fault),
}

/// The moments from which the deadlines are counted.
struct Times {
    started: Instant,
    last_output: Instant,
    /// When the output said that the turn is over.
    ended: Option<Instant>,
}

pub(super) async fn attempt(context: &AttemptContext<'_>) -> Result<Attempt> {
    let request = context.call.request;
    let has_events = context.seat.streams_events();
    let note = |text| (context.emit)(Event::Note(text));
    let containment = context.settings.containment();
    let scope = Scope::plan(containment, request.role.into(), context.call.timeout, note).await?;
    let started = Instant::now();
    let mut launch = Launch {
        scope,
        ..launch(context)?
    };
    let mut dialogue = None;
    if let Some(agent) = context.seat.acp_agent() {
        let stdin = launch.stdin.insert(context.call.private_dir.join("stdin"));
        let prompt = Some(request.prompt.clone());
        dialogue = Some(Dialogue::new(
            agent,
            &Assignment::of(&context.call),
            prompt,
            stdin,
        )?);
    }
    let mut child = Child::spawn(&launch)?;
    reply::compile_patterns_meanwhile();
    let mut output = Output::start(context, child.pid(), dialogue)?;
    let mut times = Times {
        started,
        last_output: started,
        ended: None,
    };
    let stop = watch(context, &mut child, &mut output, &mut times).await;
    if matches!(stop, Stop::Failed(_)) && output.cancel_dialogue() {
        let _ = timeout(CANCEL_PATIENCE, await_ending(&mut child, &mut output)).await;
    }

    if !has_events && matches!(stop, Stop::OutputIsEnough) && times.ended.is_some() {
        let seconds = SILENCE_AFTER_REPLY.as_secs();
        note(format!(
            "{} printed a reply and did not exit; it is ended after {seconds} s of silence",
            request.label
        ));
    }
    let report = match stop {
        Stop::Exited => child.wait().await,
        // The CLI has had its time to exit. codex would spend a grace period sending analytics.
        _ if times.ended.is_some() => child.kill().await,
        _ => child.stop().await,
    };
    let (mut transcript, stderr, dropped_events) = output.finish().await;
    if !has_events && matches!(stop, Stop::Exited) {
        // The command ended by itself, so its exit status decides.
        transcript.ending = None;
    }
    if let Some(pressure) = report.pressure() {
        note(format!("{}: {pressure}", request.label));
    }
    let outcome = if let Some(limit) = report.exhaustion() {
        Err(Fault::new(Cause::ResourceExhausted, limit))
    } else if let Stop::Failed(fault) = stop {
        Err(fault)
    } else if transcript.text.len() > REPLY_LIMIT {
        Err(reply_too_long())
    } else {
        let now = jiff::ZonedDateTime::now();
        match context
            .seat
            .conclude(&transcript, &report.exit, &stderr, &now)
        {
            Err(fault) if fault.cause == Cause::Empty && dropped_events > 0 => {
                Err(reply_too_long())
            }
            outcome => outcome,
        }
    };
    let mut usage = match transcript.usage {
        Some(reported) => reported,
        None if outcome.is_ok() => estimated_usage(&request.prompt, &transcript.text),
        None => estimated_usage("", ""),
    };
    usage.cost_micros = usage.cost_micros.or(transcript.cost_micros);
    usage.calls = 1;
    usage.seconds = started.elapsed().as_secs();
    Ok(Attempt {
        outcome,
        model: transcript.model,
        usage,
    })
}

async fn watch(
    context: &AttemptContext<'_>,
    child: &mut Child,
    output: &mut Output<'_>,
    times: &mut Times,
) -> Stop {
    loop {
        let (deadline, stop) = deadline(context, &output.transcript, times);
        tokio::select! {
            // The dialogue comes before more output, so that unread messages cannot pile up.
            biased;
            fault = context.cancel_token.given() => return Stop::Failed(fault),
            () = sleep_until(deadline) => return stop,
            () = output.advance_dialogue() => {}
            read = child.read() => match read {
                Some((stream, bytes)) => output.push(stream, bytes),
                None => return Stop::Exited,
            },
        }
        let transcript = &output.transcript;
        times.last_output = Instant::now();
        times.ended = match transcript.ending {
            Some(_) if context.seat.streams_events() => times.ended.or(Some(times.last_output)),
            Some(_) => Some(times.last_output),
            None => None,
        };
        if transcript.text.len() > REPLY_LIMIT || transcript.ending == Some(StreamEnd::Rejected) {
            return Stop::OutputIsEnough;
        }
    }
}

async fn await_ending(child: &mut Child, output: &mut Output<'_>) {
    while output.transcript.ending.is_none() {
        tokio::select! {
            () = output.advance_dialogue() => {}
            read = child.read() => match read {
                Some((stream, bytes)) => output.push(stream, bytes),
                None => return,
            },
        }
    }
}

/// When to stop waiting for more output, and what it would mean to stop then.
fn deadline(
    context: &AttemptContext<'_>,
    transcript: &Transcript,
    times: &Times,
) -> (Instant, Stop) {
    let has_events = context.seat.streams_events();
    let time_is_up = times.started + context.call.timeout;
    if let Some(ended) = times.ended {
        // Such an agent has nothing more to say, and may spend idle time on calls of its own.
        if context.seat.is_acp() {
            return (ended, Stop::OutputIsEnough);
        }
        if has_events && transcript.ending == Some(StreamEnd::Answered) {
            return (ended + LINGER, Stop::OutputIsEnough);
        }
        if has_events {
            return (ended + LINGER_FOR_STATUS, Stop::OutputIsEnough);
        }
        // A seat that is still printing when its time is up has not answered.
        if ended < time_is_up {
            return (ended + SILENCE_AFTER_REPLY, Stop::OutputIsEnough);
        }
    }
    // A tool call may be a long test run, and a seat without events is silent by nature.
    let patience = context.settings.inactivity_timeout.as_limit();
    let must_print =
        has_events && transcript.running_tools.is_empty() && !transcript.reasons_silently;
    if must_print && times.last_output + patience < time_is_up {
        let message = format!(
            "it was silent for {} s (inactivity_timeout)",
            patience.as_secs_f64()
        );
        let fault = Fault::new(Cause::Timeout, message);
        return (times.last_output + patience, Stop::Failed(fault));
    }
    (time_is_up, Stop::Failed(context.call.timed_out()))
}

/// For a seat that reports no usage. A token is about four bytes.
fn estimated_usage(prompt: &str, reply: &str) -> Usage {
    Usage {
        input_tokens: prompt.len().div_ceil(4) as u64,
        output_tokens: reply.len().div_ceil(4) as u64,
        estimated: true,
        ..Usage::default()
    }
}

fn launch(context: &AttemptContext<'_>) -> Result<Launch> {
    let AttemptContext { seat, call, .. } = context;
    let request_file = call.scratch.join("request.json");
    store::write(&request_file, call.request.description().to_string())?;
    let mut stdin = call.scratch.join("prompt.md");
    store::write(&stdin, &call.request.prompt)?;
    let invocation = seat.invocation(call)?;
    if invocation.stdin != call.request.prompt && !seat.is_acp() {
        stdin = call.scratch.join("stdin");
        store::write(&stdin, &invocation.stdin)?;
    }

    let mut environment = Environment::keeping(call.may_inherit);
    environment
        .extend(&seat.environment(context.settings, &call.scratch.join("no-gh-login")))
        .extend(&call.request.environment)
        .set("AGENT_LOOP_WORKDIR", call.workdir)
        .set("AGENT_LOOP_REQUEST", request_file)
        .set("AGENT_LOOP_INVOCATION_ID", context.invocation_id);
    for (name, value) in context.settings.for_nested_tests() {
        environment.set(name, value);
    }
    for (name, value) in [
        ("AGENT_LOOP_SEAT_MODEL", &call.model.model),
        ("AGENT_LOOP_SEAT_EFFORT", &call.model.effort),
    ] {
        environment.set(name, value.as_deref().unwrap_or_default());
    }
    for (name, value) in invocation.variables {
        environment.set(name, value);
    }
    let first_args = seat.settings.command[1..].iter().map(Into::into);
    Ok(Launch {
        program: seat.executable(),
        args: first_args.chain(invocation.args).collect(),
        dir: Some(invocation.dir.unwrap_or_else(|| call.workdir.into())),
        environment,
        stdin: Some(stdin),
        pty: seat.settings.pty == Some(true),
        scope: None,
    })
}
