//! A discussion as `status --issue` shows it, from its records alone.

use serde::Serialize;

use super::text::state;
use crate::engine::Sha;
use crate::engine::discussion::{
    DiscussionVerdict, Overview, Progress, Remark, ResultMode, Transcript, progress, recorded_mode,
};
use crate::report::style::{BOLD, paint};
use crate::text::{count, list, printable};

#[derive(Debug, Serialize)]
pub struct Status {
    #[serde(flatten)]
    progress: Progress,
    result_mode: ResultMode,
    outcome: Option<&'static str>,
    consensus_kind: Option<&'static str>,
    answer: Option<String>,
    split_proposals: Vec<String>,
    #[serde(skip)]
    headline: Option<&'static str>,
    #[serde(flatten)]
    overview: Overview,
}

impl Status {
    /// `None` if nothing was said about this subject.
    pub fn of(remarks: &[Remark], subject: &Sha) -> Option<Self> {
        let result_mode = recorded_mode(remarks, subject)?;
        let transcript = Transcript::fold(remarks, subject);
        let verdict = transcript.latest.verdict();
        Some(Self {
            progress: progress(remarks, subject)?,
            result_mode,
            outcome: verdict.map(|verdict| verdict.outcome(result_mode)),
            consensus_kind: verdict.map(DiscussionVerdict::consensus_kind),
            answer: verdict
                .and_then(DiscussionVerdict::agreed_answer)
                .map(Into::into),
            split_proposals: verdict
                .map_or(&[][..], DiscussionVerdict::split_proposals)
                .into(),
            headline: verdict.map(DiscussionVerdict::headline),
            overview: transcript.overview(),
        })
    }

    pub fn text(&self) -> String {
        let Progress {
            completed_rounds,
            next_round_number,
            in_progress,
            ..
        } = &self.progress;
        let stage = match (self.headline, in_progress.as_slice()) {
            (Some(headline), _) => format!("finished. {headline}"),
            (None, []) => "not finished".to_owned(),
            (None, spoken) => format!("round {next_round_number} has heard {}", list(spoken)),
        };
        let line = format!(
            "Discussion: {} complete; {stage}.",
            count(*completed_rounds as usize, "round")
        );
        let mut blocks = vec![paint(BOLD, printable(&line)) + "\n"];
        blocks.extend(state(
            self.answer.as_deref(),
            &self.split_proposals,
            &self.overview,
        ));
        blocks.join("\n")
    }
}
