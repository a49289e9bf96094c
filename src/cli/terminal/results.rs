//! Turns the end of a run into a reply.

use serde_json::{Value, json};

use super::reply::{Printed, Reply, joined};
use crate::engine::Stop;
use crate::report::{self, Ending, Outcome};
use crate::text::printable;
use crate::workflow::drive::attended::{Finished, RunEnd};
use crate::workflow::unattended::exit::Exit;
use crate::workflow::unattended::pause::Ended;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Sarif,
    Github,
}

impl Format {
    pub fn is_json(self) -> bool {
        self == Self::Json
    }

    /// What is printed unless JSON is asked for. `as_text` is the command's own wording for people.
    pub fn render(self, outcome: &Outcome, as_text: fn(&Outcome) -> String) -> Printed {
        match self {
            Self::Text | Self::Json => as_text(outcome).into(),
            Self::Markdown => report::markdown(outcome).into(),
            Self::Sarif => Printed::json(&report::sarif(outcome)),
            Self::Github => report::annotations(outcome).into(),
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Output {
    Loop(Format),
    Step { exit_code: bool },
}

impl Output {
    /// `keys` are added to the JSON result.
    pub fn reply(self, end: RunEnd, keys: Value, prints_json: bool) -> Reply {
        match end {
            RunEnd::Finished(finished) => self.reply_to_finished(*finished, keys, prints_json),
            RunEnd::DryRun(run) => {
                let outcome = &run.outcome;
                let stop = run.stops.then_some(outcome.message.as_str());
                let keys = joined(json!(outcome), keys);
                let mut reply = dry_run(&outcome.target, &run.steps, stop, keys);
                if let (Some(opening), Some(Printed::Text(text))) =
                    (&outcome.reviewing, &mut reply.for_people)
                {
                    text.insert_str(0, &opening.text(&outcome.target));
                }
                reply
            }
        }
    }

    fn reply_to_finished(self, finished: Finished, keys: Value, prints_json: bool) -> Reply {
        let is_verdict = matches!(finished.ending, Ending::Stop(_)) && !finished.coder_failed;
        let asks = matches!(finished.ending, Ending::Stop(Stop::Clarification));
        let exit = match self {
            // coding-review-agent-loop's steps exit so when the coder has a question.
            Self::Step { exit_code: false } if asks => Exit::Usage,
            Self::Step { exit_code: false } if is_verdict => Exit::Done,
            _ => exit_of(&finished),
        };
        let mut outcome = finished.outcome;
        let mut ended = Ended::of(outcome.stop_reason, outcome.resume_at);
        // A step that reached a verdict has no reason to give for stopping.
        if is_verdict && matches!(self, Self::Step { .. }) {
            let reason = outcome.stop_reason.take();
            // Whatever the other reviewers said, the step's round lacks the one that ran out of quota.
            if reason.is_some() && outcome.resume_at.is_some() {
                ended = Ended::OutOfQuota(outcome.resume_at);
            }
        }
        let result = joined(json!(outcome), keys);
        let reply = match self {
            Self::Loop(format) if !prints_json && outcome.plan_file.is_some() => {
                Reply::new(&result, format.render(&outcome, report::timeline))
            }
            Self::Loop(format) if !prints_json => {
                Reply::new(&result, format.render(&outcome, report::summary))
            }
            _ => Reply::json(&result),
        };
        let has_annotations = matches!(self, Self::Loop(Format::Github)) && !prints_json;
        reply
            .with_exit(exit)
            .concluding(result, ended)
            .shown_in_actions(outcome, has_annotations)
    }
}

/// The exit of a loop.
pub fn exit_of(finished: &Finished) -> Exit {
    match finished.interruption {
        Some(interruption) => interruption.into(),
        None => Exit::from(&finished.outcome),
    }
}

/// `stop` is the message with which the run would stop after the `steps`.
pub fn dry_run(target: &str, steps: &[String], stop: Option<&str>, keys: Value) -> Reply {
    let mut text = format!("Dry run on {target}:\n");
    for step in steps {
        text += &format!("  would {step}\n");
    }
    if let Some(message) = stop {
        text += &format!("  would stop: {}\n", message.replace('\n', "\n    "));
    }
    let result = joined(keys, json!({"dry_run": true, "would": steps}));
    Reply::new(&result, report::fit_stdout(&printable(&text), 4))
}
