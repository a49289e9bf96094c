//! What the page says of a run beyond its result.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Session, policy};
use crate::engine::{Sha, SubjectKind, immediate_stop};
use crate::github::RepoName;
use crate::text::{clip, digest, one_line};
use crate::workflow::targets::TargetName;

const TITLE_BYTES: usize = 200;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub title: Option<String>,
    /// Set for an issue or a pull request.
    pub thread: Option<Hosted>,
    /// The root of the user's checkout.
    pub checkout: Option<PathBuf>,
    /// The branch whose tip is under review, or whose working tree is.
    pub branch: Option<String>,
    pub repository_keys: Vec<String>,
    /// The same for the stages of one task: its plan and its code, or its issue and its pull request.
    pub task_key: Option<String>,
    /// The stage is over, and the task goes on in the next.
    pub is_handed_on: bool,
    pub task: Option<String>,
    /// The plan under review, or the plan that the code follows.
    pub plan: Option<String>,
    pub is_plan: bool,
    /// The review of `work` has ended, and nobody has confirmed it.
    pub may_be_confirmed: bool,
    /// The base of each round, by its number.
    pub bases: BTreeMap<u32, Sha>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Hosted {
    pub repo: RepoName,
    pub number: u32,
    pub url: String,
    pub is_closed: bool,
}

impl About {
    /// `pull_url` names the pull request that an issue has led to.
    pub fn of(session: &Session, pull_url: Option<&String>) -> Self {
        let target = session.target();
        let state = session.state();
        let secrets = session.secrets();
        let thread = target.conversation().map(|it| &it.thread);
        let checkout = session
            .common()
            .repository
            .as_ref()
            .map(|it| it.root().to_owned());
        let branch = match target.lasting_name(session.name()) {
            TargetName::Local(range) => range.head.or(session.branch()),
            _ => session.branch(),
        };
        let task = target.work().map(|work| secrets.scrub(&work.task));
        let is_plan = target.subject_kind() == SubjectKind::Plan;
        let plan = match state.plan() {
            Some((_, text)) => Some(text),
            None => session
                .task_spec()
                .plan
                .as_ref()
                .map(|plan| plan.text.as_str()),
        };
        let title = thread
            .map(|it| it.title.as_str())
            .or(task.as_ref().and_then(|it| it.lines().next()));
        let key_of_work = task.as_ref().map(|task| {
            let keys = session.repository_keys().concat();
            digest(&[&keys, branch.as_deref().unwrap_or_default(), task])
        });
        let bases = state
            .rounds
            .iter()
            .filter_map(|it| Some((it.number, it.subject.base.clone()?)));
        Self {
            title: title.map(|title| clip(&one_line(&secrets.scrub(title)), TITLE_BYTES)),
            thread: thread.map(|thread| Hosted {
                repo: thread.repo.clone(),
                number: thread.number,
                url: thread.url.clone(),
                is_closed: thread.closed,
            }),
            repository_keys: session.repository_keys(),
            task_key: key_of_work.or(pull_url.or(thread.map(|it| &it.url)).cloned()),
            is_handed_on: pull_url.is_some() || (is_plan && state.confirmation.is_some()),
            plan: plan.map(Into::into),
            may_be_confirmed: task.is_some() && may_be_confirmed(session),
            bases: bases.collect(),
            checkout,
            branch,
            task,
            is_plan,
        }
    }
}

fn may_be_confirmed(session: &Session) -> bool {
    let policy = policy::in_force(session);
    let stop = immediate_stop(&session.head_status(&policy), Vec::new());
    session.state().confirmation.is_none() && stop.is_some_and(|stop| stop.ends_the_loop())
}
