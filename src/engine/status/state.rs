//! The fold of a ledger's records. It is never stored.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::item::{Report, Request, Ruled};
use crate::engine::judge::similarity;
use crate::engine::{
    Answer, Call, Carried, CarriedItem, Cause, ChangeRequest, Check, CheckResult, Choice, Decision,
    Disposition, Entry, FailedTurn, Finding, Item, ItemId, ItemKind, Question, Raised, Record,
    RecordId, RecordedPolicy, Response, Review, Round, SeatName, Severity, Sha, Stance, Subject,
    Usage,
};

/// A record that should be there and cannot be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Damage {
    /// The name by which a decision skips this record.
    pub key: String,
    /// A URL, or a file and line.
    pub place: String,
    pub problem: String,
}

#[derive(Debug, Clone)]
pub struct Clarification {
    pub question: Question,
    pub answer: Option<Decision>,
}

#[derive(Debug, Clone, Default)]
pub struct State {
    pub rounds: Vec<Round>,
    pub items: Vec<Item>,
    pub damage: Vec<Damage>,
    /// Every agent turn, with the position of the round in which it was recorded.
    pub calls: Vec<(usize, Call)>,
    pub clarifications: Vec<Clarification>,
    /// The failed turns of a coder that had yet to write anything.
    pub false_starts: Vec<FailedTurn>,
    /// A person's acceptance, unless they have taken it back.
    pub confirmation: Option<Decision>,
    /// The latest policy that any record states.
    recorded_policy: Option<RecordedPolicy>,
    /// Every id in use, a duplicate's included, and the item that it leads to.
    index: HashMap<ItemId, usize>,
    /// Renumbered items that coding-review-agent-loop still calls by their colliding id.
    foreign_ids: HashMap<ItemId, usize>,
    /// Each item by its `source`.
    sources: HashMap<String, usize>,
    /// The `refers` of the record that is being applied. Empty at any other time.
    current_refers: BTreeMap<ItemId, String>,
    highest_number: u64,
    seen: HashSet<RecordId>,
}

impl State {
    pub fn fold<'a>(records: impl IntoIterator<Item = &'a Record>, damage: Vec<Damage>) -> Self {
        let mut state = Self {
            damage,
            ..Self::default()
        };
        for record in records {
            state.apply(record);
        }
        state
    }

    /// The fold as seen from the live head. Two machines can open rounds of one number on different
    /// heads, and the order in which they finish says nothing about which head came last.
    pub fn fold_for(head: &Sha, records: &[Record], damage: Vec<Damage>) -> Self {
        let last_round = records.iter().map(|record| record.round).max();
        let is_in_last_round =
            |record: &&Record| Some(record.round) == last_round && record.recorded_policy.is_some();
        let first_live = records
            .iter()
            .position(|record| is_in_last_round(&record) && record.subject.head == *head);
        let (earlier, later) = records.split_at(first_live.unwrap_or(records.len()));
        let (stale, live): (Vec<_>, Vec<_>) = later
            .iter()
            .partition(|record| is_in_last_round(record) && record.subject.head != *head);
        Self::fold(earlier.iter().chain(stale).chain(live), damage)
    }

    pub fn contains(&self, record: &RecordId) -> bool {
        self.seen.contains(record)
    }

    pub fn item(&self, id: &ItemId) -> Option<&Item> {
        self.position_of(id).map(|position| &self.items[position])
    }

    pub fn open_question(&self) -> Option<&Question> {
        self.clarifications
            .last()
            .filter(|last| last.answer.is_none())
            .map(|last| &last.question)
    }

    /// The latest plan's hash and text.
    pub fn plan(&self) -> Option<(&Sha, &str)> {
        self.plans().next()
    }

    /// Newest first.
    pub fn plans(&self) -> impl Iterator<Item = (&Sha, &str)> {
        self.rounds
            .iter()
            .rev()
            .filter_map(|round| Some((&round.subject.head, round.fix.as_ref()?.plan.as_deref()?)))
    }

    /// The host's subagents that planned or coded.
    pub fn author_ids(&self) -> impl Iterator<Item = &String> {
        self.rounds
            .iter()
            .filter_map(|round| round.fix.as_ref()?.response.call.agent_id.as_ref())
    }

    pub fn spent(&self) -> Usage {
        let mut total = Usage::default();
        for (_, call) in &self.calls {
            total += call.usage;
        }
        total
    }

    /// The usage that counts against a budget. A call that was refused for quota does not count, or
    /// waiting would use the budget up.
    pub fn charged(&self) -> Usage {
        let failures = self
            .rounds
            .iter()
            .flat_map(|round| &round.failures)
            .chain(&self.false_starts);
        let refused: u64 = failures
            .filter(|turn| turn.fault.cause == Cause::Quota)
            .map(|turn| turn.call.usage.calls)
            .sum();
        let spent = self.spent();
        Usage {
            calls: spent.calls.saturating_sub(refused),
            ..spent
        }
    }

    pub fn next_item_number(&self) -> u64 {
        self.highest_number + 1
    }

    /// The round that reviews this subject, if it has begun.
    pub fn current_round(&self, subject: &Subject) -> Option<&Round> {
        self.rounds
            .last()
            .filter(|round| !round.void && round.subject.covers(subject))
    }

    /// The rounds before the one that reviews this subject.
    pub fn earlier_rounds(&self, subject: &Subject) -> &[Round] {
        &self.rounds[..self.rounds.len() - usize::from(self.current_round(subject).is_some())]
    }

    /// Whether a check with this command has ever started in this folder.
    pub fn has_run(&self, command: &str, folder: Option<&std::path::Path>) -> bool {
        self.rounds
            .iter()
            .flat_map(|round| &round.checks)
            .any(|check| {
                check.command == command
                    && check.folder.as_deref() == folder
                    && check.error.is_none()
            })
    }

    pub fn last_round_number(&self) -> u32 {
        self.rounds.last().map_or(0, |round| round.number)
    }

    pub fn next_round_number(&self) -> u32 {
        self.rounds
            .iter()
            .map(|round| round.number)
            .max()
            .unwrap_or(0)
            .saturating_add(1)
    }

    /// The latest policy on record. coding-review-agent-loop records none, so on its threads the
    /// reviewers are all who have reviewed.
    pub fn recorded_policy(&self) -> RecordedPolicy {
        self.recorded_policy.clone().unwrap_or_else(|| {
            let mut reviewers = Vec::new();
            for review in self
                .rounds
                .iter()
                .flat_map(|round| &round.reviews)
                .filter(|review| review.complete)
            {
                if !reviewers.contains(&review.call.seat) {
                    reviewers.push(review.call.seat.clone());
                }
            }
            let coder = self
                .rounds
                .iter()
                .rev()
                .find_map(|round| round.fix.as_ref());
            RecordedPolicy {
                reviewer_seats: reviewers.iter().map(ToString::to_string).collect(),
                reviewers,
                coder_seat: coder.map(|fix| fix.response.call.seat.to_string()),
                ..RecordedPolicy::default()
            }
        })
    }

    /// Fills in the record's `refers`, which says which item each of its ids means.
    pub fn bind(&self, record: &mut Record) {
        let source = |id: &ItemId| Some((id.clone(), self.item(id)?.source.clone()?));
        record.refers = record.mentions().into_iter().filter_map(source).collect();
    }

    pub fn apply(&mut self, record: &Record) {
        if !self.seen.insert(record.id.clone()) {
            return;
        }
        if record.recorded_policy.is_some() {
            self.recorded_policy.clone_from(&record.recorded_policy);
            self.foreign_ids.clear();
        }
        self.current_refers.clone_from(&record.refers);
        let round = match &record.entry {
            // These entries belong to the latest round, and open no round.
            Entry::Decision(_) | Entry::Question(_) => self.rounds.len().saturating_sub(1),
            Entry::FailedTurn(_) if record.round == 0 => self.rounds.len().saturating_sub(1),
            _ => self.enter_round(record),
        };
        if let Some(call) = record.entry.call() {
            self.calls.push((round, call.clone()));
        }
        match &record.entry {
            Entry::Review(review) => self.add_review(round, review, record),
            Entry::Fix(fix) => {
                self.add_answers(round, &fix.response);
                for (later, earlier) in &fix.response.merges {
                    // Items that the coder answers differently are not the same to the coder either.
                    let stance_on = |id: &ItemId| {
                        let answer = fix.response.answers.iter().find(|it| it.item == *id);
                        answer.map(|it| it.stance)
                    };
                    if stance_on(later) == stance_on(earlier)
                        && let Some(item) = self.merge(later, earlier)
                    {
                        item.carried_into.push(round);
                    }
                }
                // What was undone is no longer fixed.
                for id in fix
                    .reversal
                    .iter()
                    .flat_map(|reversal| &reversal.earlier_items)
                {
                    if let Some(item) = self.item_mut(id) {
                        item.carried_into.push(round);
                    }
                }
                self.clarifications
                    .retain(|clarification| clarification.answer.is_some());
                self.rounds[round].fix = Some(fix.clone());
            }
            Entry::Triage(response) => self.rounds[round].triage = Some(response.clone()),
            Entry::Guard(raised) => self.add_unreviewed_items(round, raised, &record.id),
            Entry::Check(result) => self.add_check(round, result),
            Entry::Question(question) => self.clarifications.push(Clarification {
                question: question.clone(),
                answer: None,
            }),
            Entry::FailedTurn(turn) if record.round == 0 => self.false_starts.push(turn.clone()),
            Entry::FailedTurn(turn) => {
                let round = &mut self.rounds[round];
                round.failures.push(turn.clone());
                if turn.fault.cause == Cause::NoProgress {
                    round.stalls.push(turn.clone());
                }
            }
            Entry::Decision(decision) => self.add_decision(round, decision),
        }
        self.current_refers.clear();
    }

    fn position_of(&self, id: &ItemId) -> Option<usize> {
        match self.current_refers.get(id) {
            Some(source) => self.sources.get(source).copied(),
            None => self
                .foreign_ids
                .get(id)
                .or_else(|| self.index.get(id))
                .copied(),
        }
    }

    fn item_mut(&mut self, id: &ItemId) -> Option<&mut Item> {
        self.position_of(id)
            .map(|position| &mut self.items[position])
    }

    /// Finds or opens the record's round. A late record from another machine joins an old one.
    fn enter_round(&mut self, record: &Record) -> usize {
        let is_its_round = |round: &Round| {
            let binds_head_only = round.subject.base.is_none() || record.subject.base.is_none();
            round.number == record.round
                && (round.subject == record.subject
                    || (binds_head_only && round.subject.head == record.subject.head))
        };
        // coding-review-agent-loop may use a number twice, but never writes into an old round.
        let first_candidate = if record.recorded_policy.is_some() {
            0
        } else {
            self.rounds.len().saturating_sub(1)
        };
        let position = (first_candidate..self.rounds.len())
            .rfind(|&position| is_its_round(&self.rounds[position]));
        let position = position.unwrap_or_else(|| {
            self.rounds.push(Round {
                number: record.round,
                subject: record.subject.clone(),
                ..Round::default()
            });
            self.rounds.len() - 1
        });
        let round = &mut self.rounds[position];
        if round.recorded_policy.is_none() {
            round.recorded_policy.clone_from(&record.recorded_policy);
            round.subject.clone_from(&record.subject);
        }
        if round.carried.is_none() && matches!(record.entry, Entry::Review(_) | Entry::Fix(_)) {
            round.carried = Some(record.carried.clone());
            for carried in &record.carried {
                self.carry(position, carried);
            }
        }
        position
    }

    fn carry(&mut self, round: usize, carried: &Carried) {
        if self.position_of(&carried.id).is_none() {
            let finding = Finding {
                id: self.free_id(&carried.id),
                ..Finding::from_text(carried.severity, &carried.text)
            };
            let mut item = Item::new(
                ItemKind::Finding,
                Report {
                    by: carried.reviewer.clone(),
                    round: 0,
                    finding,
                },
            );
            item.carried_into.push(round);
            self.add_item(Item {
                recovered: true,
                source: self.current_refers.get(&carried.id).cloned(),
                ..item
            });
        } else if let Some(item) = self.item_mut(&carried.id) {
            item.carried_into.push(round);
        }
    }

    fn claim(&mut self, id: ItemId, position: usize) {
        self.highest_number = self.highest_number.max(id.number().unwrap_or(0));
        self.index.insert(id, position);
    }

    fn add_item(&mut self, item: Item) {
        self.claim(item.id.clone(), self.items.len());
        if let Some(source) = &item.source {
            self.sources.insert(source.clone(), self.items.len());
        }
        self.items.push(item);
    }

    /// Makes two items one, under the id of the earlier. The other id then leads to it too.
    fn merge(&mut self, one: &ItemId, other: &ItemId) -> Option<&mut Item> {
        let mut positions = [self.position_of(one)?, self.position_of(other)?];
        positions.sort_unstable();
        let [kept, removed] = positions;
        if kept == removed
            || !positions
                .iter()
                .all(|position| self.items[*position].may_be_merged())
        {
            return None;
        }
        let later = self.items.remove(removed);
        let ids = self.index.values_mut().chain(self.foreign_ids.values_mut());
        for position in ids.chain(self.sources.values_mut()) {
            if *position == removed {
                *position = kept;
            } else if *position > removed {
                *position -= 1;
            }
        }
        self.items[kept].absorb(later);
        Some(&mut self.items[kept])
    }

    /// The id that was asked for, or the next number if that one is taken.
    fn free_id(&self, wanted: &ItemId) -> ItemId {
        let is_taken = *wanted == ItemId::unnumbered()
            || *wanted == ItemId::gate()
            || self.index.contains_key(wanted);
        if is_taken {
            ItemId::numbered(self.next_item_number())
        } else {
            wanted.clone()
        }
    }

    /// Adds findings, and returns them under the ids that they ended up with.
    fn raise(
        &mut self,
        round: usize,
        kind: ItemKind,
        by: &SeatName,
        raised: &Raised,
        record: &RecordId,
    ) -> Raised {
        // A renumbered finding must not take the id of a later one in the same record.
        let declared = raised
            .findings
            .iter()
            .filter_map(|finding| finding.id.number())
            .max();
        self.highest_number = self.highest_number.max(declared.unwrap_or(0));
        let mut result = Raised::default();
        for (place, declared) in raised.findings.iter().enumerate() {
            let finding = Finding {
                id: self.free_id(&declared.id),
                ..declared.clone()
            };
            let report = Report {
                by: by.clone(),
                round,
                finding: finding.clone(),
            };
            let original = raised
                .same_as
                .get(&declared.id)
                .and_then(|id| self.position_of(id));
            // The record's writer may not have known that the original was dismissed.
            let original =
                original.filter(|position| similarity::may_join(&self.items[*position], &finding));
            match original {
                Some(position) => {
                    result
                        .same_as
                        .insert(finding.id.clone(), self.items[position].id.clone());
                    self.items[position].reports.push(report);
                    self.claim(finding.id.clone(), position);
                }
                None => self.add_item(Item {
                    source: Some(format!("{record}/{place}")),
                    ..Item::new(kind, report)
                }),
            }
            result.findings.push(finding);
        }
        result
    }

    fn add_unreviewed_items(&mut self, round: usize, raised: &Raised, record: &RecordId) {
        let by = SeatName::new(raised.raiser());
        let Some(review) = &raised.requested_in else {
            self.raise(round, ItemKind::Guard, &by, raised, record);
            self.rounds[round].guarded |= raised.left_open_on.is_none();
            return;
        };
        let first = self.items.len();
        self.raise(round, ItemKind::Request, &by, raised, record);
        for item in &mut self.items[first..] {
            item.request = Some(Request {
                review: review.clone(),
                answered_in: None,
                is_lifted: false,
            });
        }
    }

    /// Notes which people's requests for changes still stand on GitHub.
    pub fn lift_requests_but(&mut self, standing: &[ChangeRequest]) {
        for request in self
            .items
            .iter_mut()
            .filter_map(|item| item.request.as_mut())
        {
            request.is_lifted = standing
                .iter()
                .all(|it| it.person() != Some(&request.review.author));
        }
    }

    fn add_review(&mut self, round: usize, review: &Review, record: &Record) {
        for ruling in &review.rulings {
            if let Some(item) = self.item_mut(&ruling.item) {
                item.add_ruling(Ruled {
                    by: review.call.seat.clone(),
                    round,
                    ruling: ruling.clone(),
                });
            }
        }
        // Only a reviewer who upholds the item may merge it. It is then open in this round, whatever the reviewers
        // who saw two items say of either.
        let is_upheld = |id: &ItemId| {
            let mut rulings = review.rulings.iter();
            rulings.any(|ruling| ruling.item == *id && ruling.disposition == Disposition::Upheld)
        };
        for (one, other) in &review.merges {
            if is_upheld(one) || is_upheld(other) {
                self.merge(one, other);
            }
        }
        let raised = self.raise(
            round,
            ItemKind::Finding,
            &review.call.seat,
            &review.raised,
            &record.id,
        );
        if record.recorded_policy.is_none() {
            for (declared, placed) in review.raised.findings.iter().zip(&raised.findings) {
                if let Some(position) = self.index.get(&placed.id) {
                    self.foreign_ids.insert(declared.id.clone(), *position);
                }
            }
        }
        self.rounds[round].reviews.push(Review {
            raised,
            ..review.clone()
        });
        for carried in review.carried_from.iter().flat_map(|from| &from.items) {
            self.add_carried_item(round, carried);
        }
    }

    /// What was said elsewhere covers no finding beyond its own, and a decision that was made in this ledger stands.
    fn add_carried_item(&mut self, round: usize, carried: &CarriedItem) {
        let mut choices = Vec::new();
        for item in self.items.iter_mut().filter(|item| item.decision.is_none()) {
            let mut keys = item.reports.iter().map(|report| report.finding.key());
            if !keys.all(|key| carried.findings.contains(&key)) {
                continue;
            }
            if let Some(note) = carried.rebuttal.clone() {
                let answer = Answer {
                    item: item.id.clone(),
                    stance: Stance::Disputed,
                    note,
                };
                item.answers.push((round, answer));
            }
            if let Some(decision) = &carried.decision
                && let Some(choice) = decision.choice.about(item.id.clone())
            {
                choices.push(Decision {
                    choice,
                    ..decision.clone()
                });
            }
        }
        for decision in choices {
            self.add_decision(round, &decision);
        }
    }

    fn add_answers(&mut self, round: usize, response: &Response) {
        for answer in &response.answers {
            if let Some(item) = self.item_mut(&answer.item) {
                item.answers.push((round, answer.clone()));
            }
        }
        for item in &mut self.items {
            // The host may push without answering any item.
            let is_answered = response.answers.is_empty()
                || item.answers.last().is_some_and(|(last, _)| *last == round);
            if is_answered && let Some(request) = &mut item.request {
                request.answered_in.get_or_insert(round);
            }
        }
    }

    fn add_check(&mut self, round: usize, result: &CheckResult) {
        self.rounds[round].checks.push(result.clone());
        let id = result.check.item();
        let raiser = match &result.check {
            Check::Gate => Some((
                "Test gate",
                format!("The test command fails: {}", result.command),
            )),
            Check::Ci(name) => Some(("GitHub PR checks", format!("The check fails: {name}"))),
            Check::Merge => Some((
                "Orchestrator",
                format!("It conflicts with {}", result.command),
            )),
            Check::Repro(_) => None,
        };
        if let Some((raiser, title)) = raiser
            && result.failed()
            && result.for_coder
        {
            let finding = Finding {
                id: id.clone(),
                severity: Severity::High,
                title,
                detail: result.output_tail.clone(),
                ..Finding::default()
            };
            let report = Report {
                by: SeatName::new(raiser),
                round,
                finding,
            };
            match self.item_mut(&id) {
                // coding-review-agent-loop has an item of the conflict's id too, which is a finding to us.
                Some(item) => {
                    item.kind = ItemKind::Gate;
                    item.reports.push(report);
                }
                None => self.add_item(Item::new(ItemKind::Gate, report)),
            }
        }
        if let Some(item) = self.item_mut(&id) {
            item.checks.push((round, result.clone()));
        }
    }

    fn add_decision(&mut self, round: usize, decision: &Decision) {
        match &decision.choice {
            Choice::Dismiss(id) | Choice::Uphold(id) => {
                if let Some(item) = self.item_mut(id) {
                    item.decision = Some((round, decision.clone()));
                    if matches!(decision.choice, Choice::Uphold(_)) {
                        item.rulings_from = item.rulings.len();
                        if let Some(request) = &mut item.request {
                            request.answered_in = None;
                        }
                    }
                }
            }
            Choice::SkipDamage(keys) => {
                self.damage.retain(|damage| !keys.contains(&damage.key));
                for round in &mut self.rounds {
                    round.void = true;
                }
            }
            Choice::Answer => {
                if let Some(last) = self.clarifications.last_mut() {
                    last.answer.get_or_insert_with(|| decision.clone());
                }
            }
            Choice::Revise => {
                let id = self.free_id(&ItemId::unnumbered());
                let finding = Finding {
                    id,
                    ..Finding::from_text(Severity::High, &decision.reason)
                };
                let report = Report {
                    by: SeatName::new(decision.by.to_string()),
                    round,
                    finding,
                };
                self.add_item(Item::new(ItemKind::Finding, report));
                self.confirmation = None;
            }
            Choice::Confirm { .. } => self.confirmation = Some(decision.clone()),
            Choice::Extend(_) => {}
        }
        if let Some(round) = self.rounds.get_mut(round) {
            round.stalls.clear();
            round.decisions.push(decision.clone());
        }
    }
}
