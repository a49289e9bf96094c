//! Asks the judge about each open finding. It only reads, and whatever goes wrong, the run goes on without it.

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::config::SeatSpec;
use crate::engine::bots::{BotStatus, Opinion};
use crate::engine::{Event, Fault, Item, Role, bots};
use crate::prompt;
use crate::prompt::ReplyKind;
use crate::report::threads::{JudgeView, Judged};
use crate::seat::{Request, Seat, endpoint};
use crate::text::{count, digest, one_line, tail};
use crate::workflow::explain;
use crate::workflow::run::Run;
use crate::workflow::turn::context::TaskContext;

const DEFAULT_JUDGE: &str = "openai";
const HUNK_BYTES: usize = 4_000;

impl Run {
    pub async fn consult(&mut self) -> Result<()> {
        if self
            .bot_poller
            .judge
            .as_ref()
            .is_some_and(|judge| judge.skipped.is_some())
        {
            return Ok(());
        }
        let mut spec = self
            .scripts
            .settings
            .judge
            .clone()
            .unwrap_or_else(|| SeatSpec::agent(DEFAULT_JUDGE));
        spec.choice.model = self
            .scripts
            .settings
            .judge_model
            .clone()
            .or(spec.choice.model);
        let mut view = self
            .bot_poller
            .judge
            .take()
            .unwrap_or_else(|| JudgeView::new(&spec));
        let skipped = self
            .ask_judge(&spec, &mut view)
            .await
            .unwrap_or_else(|error| Some(explain(&error).message));
        view.skipped = skipped.map(|why| one_line(&why));
        view.skipped.iter().for_each(|why| {
            (self.session.env.emit)(Event::Phase(format!("judge eval skipped: {why}")))
        });
        self.bot_poller.judge = Some(view);
        if let Some(bot_status) = &mut self.facts.bots {
            bot_status.opinions.clone_from(&self.bot_poller.opinions);
            bot_status.judge.clone_from(&self.bot_poller.judge_name);
        }
        Ok(())
    }

    /// Returns why it could not be asked, or not about everything.
    async fn ask_judge(&mut self, spec: &SeatSpec, view: &mut JudgeView) -> Result<Option<String>> {
        let seat = Seat::new(spec, &self.scripts.settings)?;
        if seat.is_host() {
            return Ok(Some("the host cannot be the judge".into()));
        }
        self.scripts.require_for(
            &seat,
            &*self.session.scope.change(&self.session.subject).await?,
        )?;
        seat.require_installed()?;
        if seat.is_endpoint() {
            endpoint::key(&seat).await?;
        }
        self.bot_poller.judge_name.clone_from(&seat.name);
        let Some(bot_status) = self.facts.bots.clone() else {
            return Ok(None);
        };
        if bots::unjudged(&self.session.head_status(&self.policy), &bot_status).is_empty() {
            return Ok(None);
        }
        let task_context = self.dispatcher().await?.task_context;
        let items = bots::unjudged(&task_context.head_status(), &bot_status);
        self.narrate(&format!(
            "asking {} about {}",
            seat.name,
            count(items.len(), "finding")
        ));
        // What fails for one finding, such as a bad key, would fail for all.
        let mut opinions = vec![judge(&task_context, &seat, &bot_status, items[0]).await?];
        if opinions[0].is_ok() {
            opinions.extend(
                try_join_all(
                    items[1..]
                        .iter()
                        .map(|item| judge(&task_context, &seat, &bot_status, item)),
                )
                .await?,
            );
        }
        let mut trouble = None;
        for (item, opinion) in items.into_iter().zip(opinions) {
            match opinion {
                Ok(opinion) => {
                    (self.session.env.emit)(Event::Phase(format!(
                        "judge: {} is {opinion}",
                        item.id
                    )));
                    view.verdicts.push(Judged::new(item, &opinion));
                    self.bot_poller.opinions.insert(item.id.clone(), opinion);
                }
                Err(fault) => {
                    trouble = Some(format!("{}, {}: {}", seat.name, fault.cause, fault.message))
                }
            }
        }
        Ok(trouble)
    }
}

/// The reply stays in the journal under the finding's identity, so it is paid for once.
async fn judge(
    task_context: &TaskContext,
    seat: &Seat,
    bot_status: &BotStatus,
    item: &Item,
) -> Result<Result<Opinion, Fault>> {
    let _job = task_context.resources.jobs.acquire().await?;
    let (finding, bot_thread) = (item.finding(), bot_status.threads_of(item).last());
    let hunk = bot_thread.map_or("", |bot_thread| tail(&bot_thread.thread.hunk, HUNK_BYTES));
    let key = digest(&[
        "judge",
        &seat.spec.to_string(),
        &finding.text(),
        finding.file.as_deref().unwrap_or_default(),
        hunk,
    ]);
    let (round, head) = (
        task_context.head_status().round_number(),
        task_context.subject.head.clone(),
    );
    let request = Request {
        label: format!("{} on {}", seat.name, item.id),
        open_items: vec![item.id.clone()],
        files: finding.file.iter().cloned().collect(),
        prompt: prompt::judge::opinion(finding, hunk)?,
        ..Request::new(
            key,
            seat,
            ReplyKind::FindingOpinion,
            Role::Judge,
            round,
            head,
        )
    };
    let slot = if seat.is_endpoint() {
        None
    } else {
        Some(task_context.readers_checkout(seat).await?)
    };
    let workdir = slot
        .as_ref()
        .map_or(task_context.own_tree.as_path(), |slot| slot.checkout.path());
    Ok(task_context
        .resources
        .turn_runner
        .ask::<Opinion>(seat, &request, workdir)
        .await?
        .outcome)
}
