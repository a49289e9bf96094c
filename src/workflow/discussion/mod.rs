//! Runs a discussion on an issue: ask the engine what is due, do it, record it, ask again.

mod driver;
mod dry_run;
mod seating;
mod splitting;
mod summary;
mod turn;

use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;

pub use self::driver::FinishedDiscussion;
use self::seating::Seating;
pub use self::summary::{DiscussionView, KnownDiscussion};
use crate::config::SeatSpec;
use crate::engine::discussion::{
    Attempts, DiscussionRules, OnFailure, Remark, ResearchMode, ResultMode, Transcript,
    recorded_mode,
};
use crate::engine::{Call, Sha};
use crate::error::{failure, usage};
use crate::ledger::discussion::discussion_subject;
use crate::ledger::notice::Child;
use crate::prompt::memory::Refresh;
use crate::report::discussion::{
    DiscussionEnding, DiscussionOutcome, DiscussionState, HostsTurn, SplitIssue, Status,
};
use crate::seat::host;
use crate::seat::host::HostRequest;
use crate::text::{list, shell_quote};
use crate::workflow::issue::split;
use crate::workflow::session::Session;
use crate::workflow::turn::context::RunResources;
use crate::workflow::turn::scripts::Scripts;

/// What the command wants of a discussion.
pub struct Options {
    /// If unset, the mode of the issue's records, or else the default mode.
    pub mode: Option<ResultMode>,
    pub research: ResearchMode,
    pub analyzer: Option<SeatSpec>,
    pub rebuttal_rounds: u32,
    pub on_failure: OnFailure,
    pub debater_timeout: Option<Duration>,
    pub files_split_issues: bool,
    pub refresh: Refresh,
    /// The branch that the debaters read, if one was named.
    pub base: Option<String>,
    /// The command that continues the discussion.
    pub command: String,
}

pub struct Discussion {
    session: Session,
    options: Options,
    scripts: Scripts,
    seating: Seating,
    rules: DiscussionRules,
    /// Fixed for the whole run, so that comments arriving meanwhile cannot keep it from ending.
    subject: Sha,
    /// What this invocation recorded. GitHub may not list a comment at once after taking it.
    written: Vec<Remark>,
    unrecorded: Unrecorded,
    /// Made before the first question to a seat.
    resources: Option<Rc<RunResources>>,
    split_issues: Vec<SplitIssue>,
}

/// The turns of the current round that only its summary will record.
#[derive(Default)]
struct Unrecorded {
    attempts: Attempts,
    calls: Vec<Call>,
    /// The keys of their replies in the journal.
    keys: Vec<String>,
}

impl Discussion {
    pub async fn new(mut session: Session, options: Options) -> Result<Self> {
        session.target().require_reviewable()?;
        require_undamaged(&session)?;
        let subject = live_subject(&session)?;
        let remarks = &session.history().remarks;
        let mode = mode(options.mode, remarks, &subject)?;
        let transcript = Transcript::fold(remarks, &subject);
        let scripts = Scripts::resolve(&session).await?;
        // A finished discussion can be shown, and its issues filed, where no agent is installed.
        let seating = if transcript.latest.verdict().is_some() {
            Seating::default()
        } else {
            Seating::choose(
                &scripts.settings,
                seating::recorded(remarks, &transcript),
                options.analyzer.as_ref(),
            )
            .await?
        };
        if transcript.latest.verdict().is_some() {
            session.note(
                "this discussion has ended, so nobody is asked; a new comment on the issue starts another".into(),
            );
        } else if !remarks.is_empty() && recorded_mode(remarks, &subject).is_none() {
            session
                .note("the issue or its comments have changed since the last discussion, so this is a new one".into());
        }
        if let Some(caveat) = seating.caveat() {
            session.note(caveat);
        }
        let rules = DiscussionRules {
            mode,
            research: options.research,
            debaters: seating.debater_names(),
            analyzer: seating.analyzer.as_ref().map(|seat| seat.name.clone()),
            rebuttal_rounds: options.rebuttal_rounds,
            on_failure: options.on_failure,
        };
        let split_issues = split::filed(&session, &subject)?
            .into_iter()
            .flatten()
            .map(reported)
            .collect();

        Ok(Self {
            session,
            options,
            scripts,
            seating,
            rules,
            subject,
            written: Vec::new(),
            unrecorded: Unrecorded::default(),
            resources: None,
            split_issues,
        })
    }

    fn transcript(&self) -> Transcript {
        Transcript::fold(
            &[self.session.history().remarks.as_slice(), &self.written].concat(),
            &self.subject,
        )
    }

    fn awaited_requests(&self) -> impl Iterator<Item = HostRequest> {
        let waiting = host::waiting(&self.session.common().journal);
        waiting
            .into_iter()
            .filter(|request| self.unrecorded.keys.contains(&request.saved.key))
    }

    /// `ending` is `None` if the discussion could go on.
    pub fn outcome(&self, ending: Option<&DiscussionEnding>) -> Result<DiscussionOutcome> {
        let common = self.session.common();
        let thread = &self.session.conversation()?.thread;
        let base = self
            .options
            .base
            .as_ref()
            .map(|base| format!(" --base {}", shell_quote(base)));
        let state = DiscussionState {
            target: &common.name,
            issue: thread.number,
            transcript: &self.transcript(),
            rules: &self.rules,
            attempts: &self.unrecorded.attempts,
            calls: &self.unrecorded.calls,
            request: self.awaited_requests().next().map(|request| HostsTurn {
                command: request.command(),
                dir: request.dir,
            }),
            split_issues: &self.split_issues,
            is_outdated: live_subject(&self.session)? != self.subject,
            command: &self.options.command,
            implement_command: &format!("{}{}", common.loop_command, base.unwrap_or_default()),
        };
        Ok(DiscussionOutcome {
            notes: self.session.notes().to_vec(),
            log_dir: self
                .resources
                .as_ref()
                .map(|resources| resources.turn_runner.logs.clone())
                .filter(|logs| logs.exists()),
            ..DiscussionOutcome::new(&state, ending)
        })
    }
}

/// `None` if the issue has not been discussed as it is now.
pub fn status(session: &mut Session) -> Option<Status> {
    if session.history().remarks.is_empty() {
        return None;
    }
    let status = Status::of(&session.history().remarks, &live_subject(session).ok()?);
    if status.is_none() {
        session.note("the issue or its comments have changed since it was last discussed".into());
    }
    status
}

fn reported(Child { title, number, url }: Child) -> SplitIssue {
    SplitIssue { title, number, url }
}

fn live_subject(session: &Session) -> Result<Sha> {
    let thread = &session.conversation()?.thread;
    Ok(discussion_subject(
        &thread.title,
        &thread.body,
        &thread.comments,
    ))
}

/// Refuses a damaged ledger, since a record that cannot be read may be a dissent.
fn require_undamaged(session: &Session) -> Result<()> {
    let all_damage = &session.state().damage;
    if all_damage.is_empty() {
        return Ok(());
    }
    let places = all_damage
        .iter()
        .map(|damage| format!("{} ({})", damage.place, damage.problem));
    Err(failure(
        format!("the discussion's record is damaged at {}", list(places)),
        "restore that comment, or delete it and run this again",
    ))
}

/// The discussion's mode. It cannot change midway, since votes and answers cannot be counted together.
fn mode(asked: Option<ResultMode>, remarks: &[Remark], subject: &Sha) -> Result<ResultMode> {
    let recorded = recorded_mode(remarks, subject);
    // A new discussion of the issue is of the same kind as the last.
    let last = remarks.last().map(|remark| remark.mode);
    match (asked, recorded) {
        (Some(asked), Some(recorded)) if asked != recorded => Err(usage(
            format!(
                "this issue's discussion is in {recorded} mode, and cannot go on in {asked} mode"
            ),
            "leave --discuss-result-mode out, or comment on the issue to start a new discussion",
        )),
        _ => Ok(asked.or(recorded).or(last).unwrap_or_default()),
    }
}
