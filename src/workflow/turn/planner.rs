//! The turns about a plan, writing it and reviewing it, and plans that a person supplies.

use std::path::Path;

use anyhow::Result;

use super::context::{Done, Stage};
use super::judging;
use super::reviewer::account_for_requirements;
use crate::config::Settings;
use crate::engine::plan::subject_of;
use crate::engine::{
    Call, Cause, Entry, FailedTurn, Fault, Finding, Fix, Policy, Raised, RecordId, Response, Review, Role, SeatName,
    Terms,
};
use crate::error::failure;
use crate::prompt::ItemBrief;
use crate::seat::reply::{Draft, PlanBody, PlanReply, PlanReview};
use crate::seat::{Request, Seat, Turn, seat_names};
use crate::text::{clip, trim};
use crate::workflow::run::Run;
use crate::workflow::session::Session;
use crate::workflow::session::policy::terms;
use crate::{ledger, prompt};

/// Every later prompt holds the whole plan, beside the task or a diff.
fn size_limit(settings: &Settings) -> usize {
    settings.prompt_budget / 3
}

fn request(stage: &Stage, seat: &Seat, role: Role, items: &[ItemBrief], workdir: &Path) -> Result<Request> {
    let distinction = if role == Role::Planner { stage.since_decisions() } else { String::new() };
    let request = stage.request(seat, role, items, &distinction)?;
    let prompt = prompt::plan(&prompt::Planning {
        brief: stage.brief(workdir, items),
        kind: request.kind,
        plan: stage.plan(),
        block_on: stage.policy.block_on,
        settled: clip(&prompt::settled(&stage.standing()), stage.settings().prompt_budget / 16),
        may_ask: stage.may_ask(),
    })?;
    Ok(Request { prompt, ..request })
}

pub async fn write(stage: Stage, planner: Seat) -> Result<Done> {
    let (slot, standing) = (stage.reading_room(&planner).await?, stage.standing());
    let items = prompt::briefs(&standing.open_items(), stage.settings().prompt_budget / 4);
    let request = request(&stage, &planner, Role::Planner, &items, slot.checkout.path())?;
    let Turn { call, fingerprint, outcome } =
        stage.workshop.desk.ask::<Draft<PlanReply>>(&planner, &request, slot.checkout.path()).await?;
    let PlanReply { body, followup } = match outcome {
        Ok(Draft::Work(reply)) => reply,
        Ok(Draft::Question(text)) => return Ok(stage.asked(fingerprint, call, text, request.key)),
        Err(fault) => return Ok(stage.failed(call, fault)),
    };
    let plan = match body {
        PlanBody::Structured(object) => ledger::plan::render(&object),
        PlanBody::Markdown(text) => text,
    };
    let flaw = (plan.len() > size_limit(stage.settings()))
        .then(|| format!("its plan has {} bytes, over a third of --prompt-budget", plan.len()))
        .or_else(|| ledger::plan::is_blank(&plan).then(|| "its plan is empty".into()));
    if let Some(flaw) = flaw {
        return Ok(Done { turns: vec![request.key], ..stage.failed(call, Fault::new(Cause::Malformed, flaw)) });
    }
    let response = followup.into_response(call, &request.requirements);
    let entry = if subject_of(&plan) == stage.subject.head && !standing.is_rebuttal(&response) {
        Entry::FailedTurn(FailedTurn { call: response.call, fault: Fault::new(Cause::NoProgress, response.summary) })
    } else {
        Entry::Fix(Fix { response, plan: Some(plan), ..Fix::default() })
    };
    Ok(Done::new(RecordId::new(fingerprint), entry, vec![request.key]))
}

pub async fn review(stage: Stage, seat: Seat) -> Result<Done> {
    let _job = stage.workshop.jobs.acquire().await?;
    let slot = stage.reading_room(&seat).await?;
    let items = prompt::briefs(&stage.standing().items_to_rule_on(), stage.settings().prompt_budget / 4);
    let request = request(&stage, &seat, Role::Reviewer, &items, slot.checkout.path())?;
    let turn = stage.workshop.desk.ask::<PlanReview>(&seat, &request, slot.checkout.path()).await?;
    let reply = match turn.outcome {
        Ok(PlanReview(reply)) => reply,
        Err(fault) => return Ok(stage.failed(turn.call, fault)),
    };
    // A plan has no lines to anchor a finding to, and nothing to run.
    let plain = |finding: Finding| Finding { quote: None, line: None, repro: None, concern: None, ..finding };
    let mut review = Review {
        call: turn.call,
        named_model: stage.policy.models.get(&seat.name).cloned(),
        summary: reply.summary,
        raised: Raised { findings: reply.findings.into_iter().map(plain).collect(), ..Raised::default() },
        rulings: reply.rulings,
        complete: !reply.says_incomplete && reply.unreviewed_files.is_empty(),
        says_blocking: reply.says_blocking,
        unreviewed_files: reply.unreviewed_files,
        accounts: reply.accounts.of(&request.requirements),
        ..Review::default()
    };
    judging::mark_reopenings(&stage, &mut review.rulings).await?;
    account_for_requirements(&stage, &mut review);
    Ok(Done::new(RecordId::new(turn.fingerprint), Entry::Review(review), vec![request.key]))
}

impl Session {
    /// Makes this text the plan under review, unless it is that already. It is sent with the next flush.
    pub async fn take_plan(&mut self, text: &str, terms: Terms, policy: &Policy) -> Result<()> {
        let (plan, limit) = (self.secrets().scrub(trim(text)), size_limit(self.settings()));
        if ledger::plan::is_blank(&plan) {
            return Err(failure("the plan is empty", "write it in Markdown, or have an agent write it"));
        } else if plan.len() > limit {
            let message = format!("the plan has {} bytes, and the limit is {limit}", plan.len());
            return Err(failure(message, "shorten it, or raise --prompt-budget to three times its size"));
        }
        let hash = subject_of(&plan);
        if hash == self.subject.head {
            return Ok(());
        }
        let seat = seat_names(self.settings().host.as_slice()).pop().unwrap_or_else(|| SeatName::new("Host"));
        let summary = "The plan was supplied as a file.".into();
        let response = Response { call: Call { seat, ..Call::default() }, summary, ..Response::default() };
        let id = RecordId::of(&[hash.as_str(), &self.state.next_round_number().to_string()]);
        self.append_fix(id, hash, Fix { response, plan: Some(plan), ..Fix::default() }, terms, policy).await
    }
}

impl Run {
    /// A dry run goes on as if it were recorded.
    pub async fn supply_plan(&mut self, text: &str) -> Result<()> {
        let terms = terms(&self.session.state, &self.policy, &self.roster);
        self.session.take_plan(text, terms, &self.policy).await
    }
}
