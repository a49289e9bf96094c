//! What a run last reported, from the fullest source that its journal has.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::flow::Flow;
use crate::engine::{RoundState, Sha, StopReason, SubjectKind};
use crate::process::environment;
use crate::store::Journal;
use crate::workflow::discussion::{DiscussionView, KnownDiscussion};
use crate::workflow::session::about::About;
use crate::workflow::session::summary::{RunSummary, RunView};
use crate::workflow::targets::address::RunAddress;
use crate::workflow::targets::plan_file;
use crate::workflow::targets::{TargetName, read_flow};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Review,
    /// The first half of `work`.
    Plan,
    /// The second half of `work`.
    Code,
    Pull,
    Issue,
    Flow,
    Discussion,
}

/// The keys that a line has in common with a result.
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct ResultKeys {
    target: String,
    state: Option<RoundState>,
    pub stop_reason: Option<StopReason>,
    message: String,
    round_number: u32,
    resume_at: Option<Timestamp>,
}

#[derive(Default)]
pub struct LastResult {
    pub dir: PathBuf,
    pub updated_at: Timestamp,
    pub kind: Kind,
    pub keys: ResultKeys,
    pub about: About,
    /// Null unless the run has left its whole result.
    pub result: Value,
    /// Set if the run has left its whole result.
    pub address: Option<RunAddress>,
    pub mirror: Option<PathBuf>,
    pub flow: Option<Flow>,
}

impl LastResult {
    /// `None` for a folder in which no run has got as far as a result.
    pub fn of(journal: &Journal) -> Option<Self> {
        let run = match RunView::read(journal) {
            Some(view) => Self::of_view(view),
            None => RunSummary::read(journal).and_then(Self::of_summary),
        };
        if let Some(flow) = read_flow(journal).ok().flatten() {
            return Some(run.unwrap_or_default().with_flow(flow, journal));
        }
        // An issue can have both a plan and a discussion.
        run.into_iter()
            .chain(Self::of_discussion(journal))
            .max_by_key(|it| it.updated_at)
    }

    fn of_view(view: RunView) -> Option<Self> {
        let kind = match &view.address.target {
            TargetName::Local(_) => Kind::Review,
            TargetName::Work(work) if work.half == Some(SubjectKind::Plan) => Kind::Plan,
            TargetName::Work(_) => Kind::Code,
            TargetName::Pull(..) => Kind::Pull,
            TargetName::Issue(_) => Kind::Issue,
            TargetName::Flow(_) => Kind::Flow,
        };
        Some(Self {
            dir: view.address.dir.clone(),
            updated_at: view.updated_at,
            kind,
            keys: ResultKeys::deserialize(&view.result).ok()?,
            about: view.about,
            result: view.result,
            address: Some(view.address),
            mirror: Some(view.mirror),
            flow: None,
        })
    }

    fn of_summary(summary: RunSummary) -> Option<Self> {
        Some(Self {
            keys: ResultKeys::deserialize(json!(summary)).ok()?,
            dir: summary.dir,
            updated_at: summary.updated_at,
            ..Self::default()
        })
    }

    fn of_discussion(journal: &Journal) -> Option<Self> {
        let known = KnownDiscussion::of(journal)?;
        let (address, about, result) = DiscussionView::read(journal)
            .map(|it| (Some(it.address), it.about, it.result))
            .unwrap_or_default();
        let message = result["message"]
            .as_str()
            .unwrap_or("A discussion, whose positions are on its issue.");
        Some(Self {
            dir: known.dir,
            updated_at: known.updated_at,
            kind: Kind::Discussion,
            keys: ResultKeys {
                target: known.target,
                state: None,
                stop_reason: known.stop_reason,
                message: message.into(),
                round_number: known.round_number,
                resume_at: Timestamp::deserialize(&result["resume_at"]).ok(),
            },
            address,
            about,
            result,
            ..Self::default()
        })
    }

    fn with_flow(mut self, flow: Flow, journal: &Journal) -> Self {
        let changed_at = journal.changed_at("flow").unwrap_or(flow.created_at);
        self.updated_at = self.updated_at.max(changed_at);
        self.dir.clone_from(&flow.cwd);
        self.kind = Kind::Flow;
        self.keys.target = flow.title();
        self.keys.round_number = flow.rounds.len() as u32;
        self.keys.resume_at = flow.resume_at;
        if let Some(detail) = &flow.state_detail {
            self.keys.message.clone_from(detail);
        }
        self.flow = Some(flow);
        self
    }

    pub fn title(&self) -> String {
        let of_flow = self
            .flow
            .as_ref()
            .and_then(|flow| flow.rounds.first()?.summary());
        let title = self.about.title.as_ref().or(of_flow);
        title.unwrap_or(&self.keys.target).clone()
    }

    /// The commit that the run last saw at the tip of its branch. `None` if it reviews something else.
    pub fn tip(&self) -> Option<Sha> {
        let reviews_the_tip = match &self.address.as_ref()?.target {
            TargetName::Local(range) => !range.uncommitted,
            _ => matches!(self.kind, Kind::Code | Kind::Pull),
        };
        self.result["head_sha"]
            .as_str()
            .filter(|_| reviews_the_tip)
            .map(Sha::new)
    }

    /// Whether the run is about a working tree or a detached head, and so can go on only while that is checked out.
    pub fn needs_its_checkout(&self) -> bool {
        match self.address.as_ref().map(|address| &address.target) {
            Some(TargetName::Local(range)) => range.uncommitted || self.about.branch.is_none(),
            _ => false,
        }
    }

    /// The plan in its file, if a person has edited that since the review.
    pub fn edited_plan(&self) -> Option<String> {
        let file = self.result["plan_file"]
            .as_str()
            .filter(|_| self.kind == Kind::Plan && !self.about.is_handed_on)?;
        let reviewed = Sha::new(self.result["head_sha"].as_str()?);
        let secrets = environment::secrets();
        let edited = plan_file::edit_of(file.as_ref(), &reviewed, &secrets).ok()??;
        Some(secrets.scrub(&edited))
    }

    /// Whether a discussion has ended with something for a person to decide.
    pub fn is_undecided_discussion(&self) -> bool {
        matches!(
            self.result["outcome"].as_str(),
            Some("deadlock" | "needs-human")
        )
    }
}
