//! What a discussion would do, in words. No agent is called, and nothing is written to the issue.

use anyhow::Result;

use super::Discussion;
use crate::engine::SeatName;
use crate::engine::discussion::{Halt, ResultMode, Step, next};
use crate::report::discussion::DiscussionEnding;
use crate::text::{count, list};

impl Discussion {
    pub async fn dry_run(&mut self) -> Result<(Option<DiscussionEnding>, Vec<String>)> {
        let mut steps = Vec::from_iter(self.session.outbox().dry_run_step());
        let transcript = self.transcript();
        let round = transcript.current(self.rules.last_round());
        let step = next(&transcript, &self.unrecorded.attempts, &self.rules);
        let is_last = match step {
            Step::Halt(halt) => {
                if let Halt::Concluded(verdict) = &halt {
                    steps.extend(self.filing_steps(verdict)?);
                }
                return Ok((Some(DiscussionEnding::Halt(halt)), steps));
            }
            Step::Close(summary) => summary.verdict.is_some(),
            Step::Hear(debaters) => {
                self.resources().await?;
                steps.push(self.asking_step(round.number, &debaters));
                false
            }
            Step::SetAgenda | Step::Compare | Step::Confirm(..) | Step::Synthesize(_) => {
                self.resources().await?;
                false
            }
        };
        if !is_last && let Some(analyzer) = &self.rules.analyzer {
            steps.push(format!("have {analyzer} analyze a round without consensus"));
        }
        steps.push(format!("post the summary of round {}", round.number));
        let rounds_left = self.rules.last_round().saturating_sub(round.number);
        if rounds_left > 0 && !is_last {
            steps.push(format!(
                "go on until all agree, for at most {}",
                count(rounds_left as usize, "more round")
            ));
        }
        if self.options.files_split_issues {
            steps.push("file the proposed issues, if all vote to split".into());
        }
        Ok((None, steps))
    }

    fn asking_step(&self, round: u32, debaters: &[SeatName]) -> String {
        let wanted = match self.rules.mode {
            ResultMode::Triage => "a vote",
            ResultMode::Answer => "an answer",
        };
        format!(
            "ask {} for {wanted} in round {round}, and post each",
            list(debaters)
        )
    }
}
