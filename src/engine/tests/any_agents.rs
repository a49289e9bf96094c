//! Whatever the agents answer, a run ends within its limit and approves only what was earned.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Plays one invocation, in which every choice of every agent comes from the dice. Returns its
/// stop and the number of rounds that it reviewed.
fn play(table: &mut Table, dice: &mut impl FnMut(usize) -> usize) -> (Stop, usize) {
    let mut facts = Facts::default();
    let mut round = 0;
    let mut reviewed = std::collections::BTreeSet::new();
    for _ in 0..1_000 {
        if (round, &facts.subject) != (table.head_status().round_number(), &table.subject) {
            round = table.head_status().round_number();
            let suspicions = if dice(8) == 0 {
                vec![Finding::from_text(Severity::High, "a test was deleted")]
            } else {
                Vec::new()
            };
            facts = Facts {
                subject: table.subject.clone(),
                suspicions,
                rounds_run: facts.rounds_run + u32::from(!facts.tried.is_empty()),
                ..Facts::default()
            };
        }
        let mut due = next(&table.state, &facts, &table.policy);
        let action = due.swap_remove(dice(due.len()));
        let failed = |by: &str, cause| FailedTurn {
            call: Call {
                seat: seat(by),
                ..Call::default()
            },
            fault: Fault::new(cause, ""),
        };
        match &action {
            Action::Stop(stop) => return (stop.clone(), reviewed.len()),
            Action::Task(Task::Carry(_) | Task::RecordLeftOpen) => {
                panic!("these facts have no precedent")
            }
            Action::Task(Task::Review(by)) if dice(12) == 0 => facts
                .failed
                .push(failed(by.as_str(), [Cause::Quota, Cause::Empty][dice(2)])),
            Action::Task(Task::Review(by)) => {
                reviewed.insert(round);
                let severities = [Severity::Low, Severity::Medium, Severity::High];
                let findings = (0..dice(5).saturating_sub(2))
                    .map(|_| Finding::from_text(severities[dice(3)], &format!("bug {}", dice(6))))
                    .collect();
                let choices = [
                    None,
                    Some(Upheld),
                    Some(Disposition::Deferred),
                    Some(Resolved),
                    Some(Resolved),
                    Some(Resolved),
                    Some(Resolved),
                ];
                let rulings = table
                    .head_status()
                    .items_to_rule_on()
                    .iter()
                    .filter_map(|item| Some((item.id.clone(), choices[dice(7)]?)))
                    .collect();
                table.review_with(by.as_str(), findings, rulings, dice(12) != 0);
            }
            Action::Task(Task::RecordGuardHits) => {
                let raised = duplicate::raise(
                    &table.head_status(),
                    ItemKind::Guard,
                    facts.suspicions.clone(),
                    &Default::default(),
                );
                table.add(Entry::Guard(raised));
            }
            Action::Task(Task::Check(_) | Task::RerunGate) => {
                table.gate(dice(3) != 0);
            }
            Action::Task(Task::Arbitrate(item)) if dice(3) != 0 => {
                table.decide([Choice::Uphold, Choice::Dismiss][dice(2)](item.clone()));
            }
            Action::Task(Task::Fix) if dice(10) == 0 => {
                table.add(Entry::FailedTurn(failed(
                    "coder",
                    [Cause::NoProgress, Cause::Timeout][dice(2)],
                )));
            }
            Action::Task(Task::Fix) => {
                table.answer(
                    [
                        Stance::Addressed,
                        Stance::Addressed,
                        Stance::Remaining,
                        Stance::Disputed,
                    ][dice(4)],
                );
            }
            Action::Task(Task::Arbitrate(_)) | Action::Task(Task::Triage) => {}
            Action::Task(Task::Transcribe(_))
            | Action::Bots(BotAction::RequestReview(_))
            | Action::Bots(BotAction::Await)
            | Action::Bots(BotAction::AskJudge)
            | Action::Landing(LandingAction::DispatchCi)
            | Action::Landing(LandingAction::Waive(_))
            | Action::Landing(LandingAction::AwaitCi)
            | Action::Landing(LandingAction::Merge(_)) => panic!("{action:?} with no pull request"),
        }
        facts.tried.push(action);
        if dice(25) == 0 {
            table.push();
        }
    }
    panic!("the loop did not end");
}

/// Checks an approval against the raw records, without the fold.
pub(super) fn assert_earned(table: &Table) {
    let on_head = |record: &&Record| record.subject == table.subject;
    let reviews = |records: Vec<&Record>| {
        records
            .into_iter()
            .filter_map(|record| {
                if let Entry::Review(review) = &record.entry {
                    Some(review.clone())
                } else {
                    None
                }
            })
            .collect::<Vec<_>>()
    };
    for reviewer in &table.policy.reviewers {
        assert!(
            reviews(table.records.iter().filter(on_head).collect())
                .iter()
                .any(|review| review.complete && review.call.seat == *reviewer),
            "{reviewer} is missing"
        );
    }
    let last_gate = table
        .records
        .iter()
        .filter(on_head)
        .rev()
        .find_map(|record| {
            if let Entry::Check(result) = &record.entry {
                Some(result.passed())
            } else {
                None
            }
        });
    assert_eq!(last_gate, table.policy.test_command.as_ref().map(|_| true));
    for (position, record) in table.records.iter().enumerate() {
        let (raised, raiser, upheld) = match &record.entry {
            Entry::Review(review) => (
                &review.raised,
                Some(&review.call.seat),
                review
                    .rulings
                    .iter()
                    .filter(|ruling| ruling.disposition == Upheld)
                    .map(|ruling| &ruling.item)
                    .collect(),
            ),
            Entry::Guard(raised) => (raised, None, Vec::new()),
            _ => continue,
        };
        let blockers = raised
            .findings
            .iter()
            .filter(|finding| finding.severity > Severity::Low)
            .map(|finding| raised.same_as.get(&finding.id).unwrap_or(&finding.id));
        for id in blockers.chain(upheld) {
            let lets_go = |review: &Review| {
                raiser.is_none_or(|raiser| *raiser == review.call.seat)
                    && review
                        .rulings
                        .iter()
                        .any(|ruling| ruling.item == *id && ruling.disposition != Upheld)
            };
            let dismissed = table.records.iter().any(
                |record| matches!(&record.entry, Entry::Decision(decision) if decision.choice == Choice::Dismiss(id.clone())),
            );
            assert!(
                dismissed
                    || reviews(table.records[position + 1..].iter().collect())
                        .iter()
                        .any(lets_go),
                "{id} was never closed by {raiser:?}"
            );
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 1_500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_agents_end_within_the_limit_and_never_approve_unearned(seed: u64, reviewers in 1..=3_usize, max_rounds in 1..=6_u32, gate: bool, gate_last: bool, arbiter: bool) {
        let mut table = Table::new(&["a", "b", "c"][..reviewers]);
        table.policy = Policy { max_rounds, test_command: gate.then(|| "test".into()), gate_last, arbiter: arbiter.then(|| seat("arbiter")), ..table.policy };
        let mut random = fastrand::Rng::with_seed(seed);
        for _invocation in 0..4 {
            let (stop, rounds) = play(&mut table, &mut |sides| random.usize(..sides));
            prop_assert!(rounds <= max_rounds as usize, "{rounds} rounds");
            if let Stop::Approved(approval) = &stop {
                prop_assert_eq!(approval.subject(), &table.subject);
                assert_earned(&table);
            }
            // A resumed run, and copies of records, see the same thing.
            let refolded = State::fold(table.records.iter().chain(&table.records), Vec::new());
            prop_assert_eq!(HeadStatus::new(&refolded, &table.subject, &table.policy).approval(), table.head_status().approval());
        }
    }
}
