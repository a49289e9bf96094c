//! A run: a session, with seats and a policy, that the driver takes to a stop.

mod bots;
mod carrying;
mod dispatch;
mod driver;
mod dry_run;
mod failover;
mod host;
mod opening;
pub mod options;
mod outcome;
mod policy;
pub mod preflight;
pub mod project_files;
mod receipts;
mod recording;
mod refresh;
mod remedies;
mod tasks;
pub mod ticket;

use std::rc::Rc;

use anyhow::Result;

use self::options::RunOptions;
use crate::engine::{Facts, Fix, HeadStatus, ItemId, Mode, Pick, Policy};
use crate::report::{Commands, FollowUpsView, OpeningView};
use crate::seat::{Roster, Seat, Wanted};
use crate::workflow::bots::judge::Judge;
use crate::workflow::bots::poller::BotPoller;
use crate::workflow::bots::seating;
use crate::workflow::pull::ci_watcher::CiWatcher;
use crate::workflow::pull::merging;
use crate::workflow::session::lease::Lease;
use crate::workflow::session::{Session, summary};
use crate::workflow::targets::recorded_policy;
use crate::workflow::turn::context::RunResources;
use crate::workflow::turn::scripts::Scripts;

pub struct Run {
    session: Session,
    options: RunOptions,
    scripts: Scripts,
    roster: Roster,
    policy: Rc<Policy>,
    facts: Facts,
    /// The number of the round that `facts` is about.
    round: u32,
    announced_round: Option<u32>,
    rounds_at_start: usize,
    /// Made when the run first has work to do.
    resources: Option<Rc<RunResources>>,
    lease: Option<Lease>,
    ci_watcher: CiWatcher,
    bot_poller: BotPoller,
    judge: Judge,
    bot_report: BotReport,
    follow_ups: Option<FollowUpsView>,
    opening: Option<OpeningView>,
}

/// What a run with bots reports, beyond its ledger.
#[derive(Default)]
struct BotReport {
    risks: Vec<String>,
    resolved_threads: Vec<String>,
    announced_round: Option<u32>,
}

impl Run {
    pub async fn new(mut session: Session, options: RunOptions) -> Result<Self> {
        require_reviewable(&session, &options)?;
        let manages_ci = session.settings().managed_ci && session.target().conversation().is_some();
        if manages_ci && !options.is_step && !session.env().only_collects {
            merging::hold_ci_back(&mut session).await?;
        }
        let mut scripts = Scripts::resolve(&session).await?;
        seating::drop_bots_without_pull(&mut session, &mut scripts.settings);
        let wanted = if options.mode == Mode::Review {
            Wanted::Reviewers
        } else {
            Wanted::CoderToo
        };
        let roster = Roster::choose(&scripts.settings, session.state(), wanted).await?;
        let mut roster = roster
            .with_recorded_stand_ins(session.subject(), &scripts.settings, session.state())
            .await;
        if scripts.settings.include_humans && session.target().pull().is_some() {
            roster.seat_people(&scripts.settings)?;
        }
        Ok(Self {
            policy: Rc::new(policy::for_run(&session, &options, &roster)),
            bot_poller: BotPoller::new(&roster, session.settings())?,
            rounds_at_start: session.state().rounds.len(),
            session,
            options,
            scripts,
            roster,
            facts: Facts::default(),
            round: 0,
            announced_round: None,
            resources: None,
            lease: None,
            ci_watcher: CiWatcher::default(),
            judge: Judge::default(),
            bot_report: BotReport::default(),
            follow_ups: None,
            opening: None,
        })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn session_mut(&mut self) -> &mut Session {
        &mut self.session
    }

    pub fn head_status(&self) -> HeadStatus<'_> {
        self.session.head_status(&self.policy)
    }

    pub fn coder(&self) -> Option<&Seat> {
        self.roster.coder.as_ref()
    }

    /// Whether a person has the last word on the work.
    pub fn confirms(&self) -> bool {
        self.policy.confirms
    }

    /// Notes what the user wants done with an open item. That holds until the command ends.
    pub fn pick(&mut self, item: ItemId, pick: Pick) {
        let picks = &mut Rc::make_mut(&mut self.policy).picks;
        picks.get_or_insert_default().insert(item, pick);
    }

    pub fn asked_coder(&self) -> bool {
        self.facts.has_asked_coder()
    }

    /// The last fix that this invocation recorded.
    pub fn new_fix(&self) -> Option<&Fix> {
        let new_rounds = self
            .session
            .state()
            .rounds
            .iter()
            .skip(self.rounds_at_start);
        new_rounds.rev().find_map(|round| round.fix.as_ref())
    }

    pub fn commands(&self) -> Commands {
        summary::with_decide(&self.session, self.options.commands.clone())
    }

    /// Must be called before anything is paid for. Returns whether the lease was taken just now, in which case
    /// another machine may have done the work since the ledger was read.
    pub async fn hold_lease(&mut self) -> Result<bool> {
        if let Some(lease) = &self.lease {
            lease.require_held(&self.session.common().name)?;
            return Ok(false);
        }
        self.lease = Lease::take(&self.session).await?;
        Ok(self.lease.is_some())
    }

    pub async fn release_lease(&mut self) {
        if let Some(lease) = self.lease.take() {
            lease.release().await;
        }
    }
}

/// A run that was told to merge has done its job if it finds the approved head merged.
fn require_reviewable(session: &Session, options: &RunOptions) -> Result<()> {
    let state = session.state();
    let pull = session
        .target()
        .conversation()
        .and_then(|conversation| conversation.thread.pull.as_ref());
    let is_merged = pull.is_some_and(|pull| pull.merged);
    let was_approved = state.rounds.last().is_some_and(|last| {
        let policy = recorded_policy::as_last_run(state);
        last.subject.head == *session.head()
            && HeadStatus::new(state, &last.subject, &policy)
                .approval()
                .is_some()
    });
    if options.merges && is_merged && was_approved {
        return Ok(());
    }
    session.target().require_reviewable()
}
