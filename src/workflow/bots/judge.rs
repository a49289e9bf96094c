//! Asks the judge about each open finding. The judge only reads, and whatever goes wrong, the run goes on without it.

use anyhow::{Result, bail};
use futures_util::future::try_join_all;

use super::narration::narrate;
use crate::config::SeatSpec;
use crate::engine::bots::{BotStatus, Opinion, Opinions};
use crate::engine::{Event, Facts, Fault, Item, Policy, Role, SeatName};
use crate::prompt::ReplyKind;
use crate::report::threads::{JudgeView, Judged};
use crate::seat::{Request, Seat, endpoint};
use crate::text::{digest, one_line, tail};
use crate::workflow::session::Session;
use crate::workflow::turn::context::TaskContext;
use crate::workflow::turn::scripts::Scripts;
use crate::{prompt, store};

const DEFAULT_AGENT: &str = "openai";
const HUNK_BYTES: usize = 4_000;

/// What the judge has said in this invocation.
#[derive(Default)]
pub struct Judge {
    name: SeatName,
    opinions: Opinions,
    /// `None` until the judge is first needed.
    view: Option<JudgeView>,
}

impl Judge {
    pub fn opinions(&self) -> &Opinions {
        &self.opinions
    }

    pub fn view(&self) -> Option<&JudgeView> {
        self.view.as_ref()
    }

    pub fn has_given_up(&self) -> bool {
        self.view
            .as_ref()
            .is_some_and(|view| view.skipped.is_some())
    }

    /// Keeps the judge from being asked again in this invocation.
    pub fn give_up(&mut self, session: &Session, why: &str) {
        let why = one_line(why);
        (session.env().emit)(Event::Phase(format!("judge eval skipped: {why}")));
        if let Some(view) = &mut self.view {
            view.skipped = Some(why);
        }
    }

    pub fn add_to_facts(&self, facts: &mut Facts) {
        if let Some(status) = &mut facts.bots {
            status.opinions.clone_from(&self.opinions);
            status.judge.clone_from(&self.name);
        }
    }

    /// The judge's seat, if it can be asked.
    pub async fn seat(&mut self, session: &Session, scripts: &Scripts) -> Result<Seat> {
        let settings = &scripts.settings;
        let mut spec = settings
            .judge
            .clone()
            .unwrap_or_else(|| SeatSpec::agent(DEFAULT_AGENT));
        spec.choice.model = settings.judge_model.clone().or(spec.choice.model);
        self.view.get_or_insert_with(|| JudgeView::new(&spec));
        let seat = Seat::new(&spec, settings)?;
        if seat.is_host() {
            bail!("the host cannot be the judge");
        }
        let change = session.scope().change(session.subject()).await?;
        scripts.require_for(&seat, &change)?;
        seat.require_installed()?;
        if seat.is_endpoint() {
            endpoint::key(&seat).await?;
        }
        self.name.clone_from(&seat.name);
        Ok(seat)
    }

    /// Keeps the opinions that it gets, and fails if any item is left without one.
    pub async fn ask(
        &mut self,
        task_context: &TaskContext,
        seat: &Seat,
        status: &BotStatus,
        items: &[&Item],
    ) -> Result<()> {
        let Some((first, rest)) = items.split_first() else {
            return Ok(());
        };
        // What fails for one finding, such as a bad key, would fail for all.
        let mut answers = vec![opinion_of(task_context, seat, status, first).await?];
        if answers[0].is_ok() {
            let asking = rest
                .iter()
                .map(|item| opinion_of(task_context, seat, status, item));
            answers.extend(try_join_all(asking).await?);
        }
        let mut last_fault = None;
        for (item, answer) in items.iter().zip(answers) {
            match answer {
                Ok(opinion) => {
                    (task_context.resources.turn_runner.emit)(Event::Phase(format!(
                        "judge: {} is {opinion}",
                        item.id
                    )));
                    if let Some(view) = &mut self.view {
                        view.verdicts.push(Judged::new(item, &opinion));
                    }
                    self.opinions.insert(item.id.clone(), opinion);
                }
                Err(fault) => last_fault = Some(fault),
            }
        }
        match last_fault {
            Some(fault) => bail!("{}, {}: {}", seat.name, fault.cause, fault.message),
            None => Ok(()),
        }
    }
}

/// For a judge that is off: says that its model went unused or, once on this machine, that there is a judge.
pub fn mention(session: &mut Session, policy: &Policy, facts: &Facts) -> Result<()> {
    let settings = session.settings();
    let told = session.env().dirs.state.join("judge-tip.json");
    if settings.judge_model.is_some() && settings.judge_mode.is_none() {
        session.note("the judge has a model, and is off; --judge-mode turns it on".into());
    } else if !session.state().items.is_empty() && !told.exists() {
        let tip =
            "tip: --judge-mode on_cycle gets a second opinion of each finding before it is fixed";
        narrate(session, policy, facts, tip);
        store::write_json(&told, &true)?;
    }
    Ok(())
}

/// The reply stays in the journal under the finding's identity, so it is paid for once.
async fn opinion_of(
    task_context: &TaskContext,
    seat: &Seat,
    status: &BotStatus,
    item: &Item,
) -> Result<Result<Opinion, Fault>> {
    let _job = task_context.resources.jobs.acquire().await?;
    let finding = item.finding();
    let latest_thread = status.threads_of(item).last();
    let hunk = latest_thread.map_or("", |bot_thread| tail(&bot_thread.thread.hunk, HUNK_BYTES));
    let file = finding.file.as_deref().unwrap_or_default();
    let key = digest(&["judge", &seat.spec.to_string(), &finding.text(), file, hunk]);
    let round = task_context.head_status().round_number();
    let head = task_context.subject.head.clone();
    let request = Request {
        label: format!("{} on {}", seat.name, item.id),
        open_items: vec![item.id.clone()],
        files: finding.file.iter().cloned().collect(),
        prompt: prompt::judge::opinion(finding, hunk)?,
        ..Request::new(
            key,
            &seat.name,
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
    let turn = task_context
        .resources
        .turn_runner
        .ask::<Opinion>(seat, &request, workdir)
        .await?;
    Ok(turn.outcome)
}
