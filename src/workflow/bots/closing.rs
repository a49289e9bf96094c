//! The end of a run with bots: the judge's last word, and what the summary is made from.

use anyhow::Result;

use super::host_cycle::declared_risks;
use crate::config::JudgeMode;
use crate::engine::Stop;
use crate::engine::bots::{LoopOutcome, risk};
use crate::report::threads::{Gathered, ThreadsView};
use crate::report::{Ending, Outcome};
use crate::store;
use crate::workflow::run::Run;

impl Run {
    pub async fn close_bots(&mut self, ending: &Ending) -> Result<()> {
        if self.facts.bots.is_none() {
            return Ok(());
        }
        let is_over = matches!(ending, Ending::Stop(stop) if !matches!(stop, Stop::Host(_)));
        match self.session.settings().judge_mode() {
            _ if !is_over => {}
            JudgeMode::Off => self.mention_judge()?,
            _ => self.consult().await?,
        }
        self.bot_poller.risks = self.semantic_risks().await?;
        let outcome = match ending {
            Ending::Stop(stop) => LoopOutcome::of(stop, &self.session.head_status(&self.policy)),
            _ => None,
        };
        self.narrate(&outcome.map_or("stopping".into(), |outcome| format!("stopping: {outcome}")));
        self.mind_host(ending).await
    }

    /// For a judge that is off: that its model went unused, or, once on this machine, that there is one.
    fn mention_judge(&mut self) -> Result<()> {
        let (settings, told) = (
            self.session.settings(),
            self.session.env.dirs.state.join("judge-tip.json"),
        );
        if settings.judge_model.is_some() && settings.judge_mode.is_none() {
            self.session
                .note("the judge has a model, and is off; --judge-mode turns it on".into());
        } else if !self.session.state.items.is_empty() && !told.exists() {
            self.narrate("tip: --judge-mode on_cycle gets a second opinion of each finding before it is fixed");
            store::write_json(&told, &true)?;
        }
        Ok(())
    }

    async fn semantic_risks(&self) -> Result<Vec<String>> {
        let (session, secrets) = (&self.session, self.session.secrets());
        let mut risks = declared_risks(&session.common().journal)?;
        for pair in session
            .state
            .rounds
            .windows(2)
            .filter(|pair| pair[0].subject.base == pair[1].subject.base)
        {
            if let Some(commits) = pair[1].fix.as_ref().and_then(|fix| fix.commits.as_ref())
                && session.common().mirror.has(&commits.to).await?
                && let Some(diff) = session.scope.diff_since(&commits.from, &commits.to).await?
            {
                risks.extend(risk::notes(&diff).iter().map(|note| secrets.scrub(note)));
            }
        }
        Ok(risks)
    }

    pub fn add_threads(&self, outcome: &mut Outcome, ending: Option<&Ending>) {
        let Some((bot_status, rules)) = self.facts.bots.as_ref().zip(self.policy.bots.as_ref())
        else {
            return;
        };
        // People whose threads are answered have not thereby reviewed anything.
        if self.policy.has_only_bots() && self.bot_poller.authors().bots.is_empty() {
            (outcome.ready_to_merge, outcome.merge_command) = (false, None);
        }
        let gathered = Gathered {
            risks: self.bot_poller.risks.clone(),
            resolved: &self.bot_poller.resolved,
            judge: self.bot_poller.judge.clone(),
            commands: self.commands(),
        };
        outcome.threads = Some(ThreadsView::new(
            &self.session.head_status(&self.policy),
            bot_status,
            rules,
            ending,
            gathered,
        ));
    }
}
