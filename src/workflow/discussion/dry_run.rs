//! What a discussion would do, in words. No agent is called, and nothing is written to the issue.

use anyhow::Result;

use super::Discussion;
use crate::engine::SeatName;
use crate::engine::discussion::{Halt, ResultMode, Step, next};
use crate::report::discussion::Ending;
use crate::text::{count, list};

impl Discussion {
    pub async fn rehearse(&mut self) -> Result<(Option<Ending>, Vec<String>)> {
        let mut deeds = Vec::from_iter(self.session.leftover_deed());
        let transcript = self.transcript();
        let (round, step) =
            (transcript.current(self.rules.last_round()), next(&transcript, &self.unrecorded.attempts, &self.rules));
        let is_last = match step {
            Step::Halt(halt) => {
                if let Halt::Concluded(verdict) = &halt {
                    deeds.extend(self.filing_deeds(verdict)?);
                }
                return Ok((Some(Ending::Halt(halt)), deeds));
            }
            Step::Close(summary) => summary.verdict.is_some(),
            Step::Hear(debaters) => {
                self.workshop().await?;
                deeds.push(self.hearing(round.number, &debaters));
                false
            }
            Step::SetAgenda | Step::Compare | Step::Confirm(..) | Step::Synthesize(_) => {
                self.workshop().await.map(|_| false)?
            }
        };
        let analyzer = self.rules.analyzer.iter().filter(|_| !is_last);
        deeds.extend(analyzer.map(|analyzer| format!("have {analyzer} analyze a round without consensus")));
        deeds.push(format!("post the summary of round {}", round.number));
        let rounds_left = self.rules.last_round().saturating_sub(round.number);
        if rounds_left > 0 && !is_last {
            deeds.push(format!("go on until all agree, for at most {}", count(rounds_left as usize, "more round")));
        }
        if self.options.files_split_issues {
            deeds.push("file the proposed issues, if all vote to split".into());
        }
        Ok((None, deeds))
    }

    fn hearing(&self, round: u32, debaters: &[SeatName]) -> String {
        let wanted = match self.rules.mode {
            ResultMode::Triage => "a vote",
            ResultMode::Answer => "an answer",
        };
        format!("ask {} for {wanted} in round {round}, and post each", list(debaters))
    }
}
