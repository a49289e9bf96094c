//! The rules, played through with a driver that does no I/O.

mod landing;

use Disposition::{Resolved, Upheld};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::judge::duplicate;
use super::*;

fn seat(name: &str) -> SeatName {
    SeatName::new(name)
}

/// A ledger being written, and the head that it is about.
struct Table {
    records: Vec<Record>,
    state: State,
    subject: Subject,
    policy: Policy,
    pushes: u32,
    machine: &'static str,
}

impl Table {
    fn new(reviewers: &[&str]) -> Self {
        let policy = Policy {
            reviewers: reviewers.iter().copied().map(seat).collect(),
            coder: Some(seat("coder")),
            max_rounds: 10,
            ..Policy::default()
        };
        let subject = Subject {
            head: Sha::new("head-0"),
            base: Some(Sha::new("base")),
            ..Subject::default()
        };
        Self {
            records: Vec::new(),
            state: State::default(),
            subject,
            policy,
            pushes: 0,
            machine: "here",
        }
    }

    fn head_status(&self) -> HeadStatus<'_> {
        HeadStatus::new(&self.state, &self.subject, &self.policy)
    }

    fn write(&mut self, round: u32, carried: Vec<Carried>, entry: Entry) -> &mut Self {
        let recorded_policy = Some(RecordedPolicy {
            reviewers: self.policy.reviewers.clone(),
            ..RecordedPolicy::default()
        });
        let mut record = Record {
            id: RecordId::new(format!("{}{}", self.machine, self.records.len())),
            round,
            subject: self.subject.clone(),
            recorded_policy,
            carried,
            refers: Default::default(),
            entry,
        };
        self.state.bind(&mut record);
        self.state.apply(&record);
        self.records.push(record);
        self
    }

    fn add(&mut self, entry: Entry) -> &mut Self {
        self.write(
            self.head_status().round_number(),
            self.head_status().carried(),
            entry,
        )
    }

    fn review_with(
        &mut self,
        by: &str,
        findings: Vec<Finding>,
        rulings: Vec<(ItemId, Disposition)>,
        complete: bool,
    ) -> &mut Self {
        let raised = duplicate::raise(
            &self.head_status(),
            ItemKind::Finding,
            findings,
            &Default::default(),
        );
        let rulings = rulings
            .into_iter()
            .map(|(item, disposition)| Ruling::new(item, disposition, String::new()))
            .collect();
        self.add(Entry::Review(Review {
            call: Call {
                seat: seat(by),
                ..Call::default()
            },
            raised,
            rulings,
            complete,
            ..Review::default()
        }))
    }

    fn review(&mut self, by: &str, titles: &[&str], rulings: &[(u64, Disposition)]) -> &mut Self {
        let findings = titles
            .iter()
            .map(|title| Finding::from_text(Severity::High, title))
            .collect();
        self.review_with(
            by,
            findings,
            rulings
                .iter()
                .map(|(number, disposition)| (ItemId::numbered(*number), *disposition))
                .collect(),
            true,
        )
    }

    fn push(&mut self) -> &mut Self {
        self.pushes += 1;
        self.subject.head = Sha::new(format!("head-{}", self.pushes));
        self
    }

    fn answer(&mut self, stance: Stance) -> &mut Self {
        let answers = self
            .head_status()
            .open_items()
            .iter()
            .map(|item| Answer {
                item: item.id.clone(),
                stance,
                note: String::new(),
            })
            .collect();
        let carried = self.head_status().carried_onward();
        if stance != Stance::Disputed {
            self.push();
        }
        self.write(
            self.state.next_round_number(),
            carried,
            Entry::Fix(Fix {
                response: Response {
                    answers,
                    ..Response::default()
                },
                ..Fix::default()
            }),
        )
    }

    fn fix(&mut self) -> &mut Self {
        self.answer(Stance::Addressed)
    }

    fn gate(&mut self, passes: bool) -> &mut Self {
        let command = "test".into();
        let exit_code = Some(i32::from(!passes));
        self.add(Entry::Check(CheckResult {
            check: Check::Gate,
            command,
            exit_code,
            folder: None,
            output_tail: String::new(),
            error: None,
            for_coder: true,
            parts: Vec::new(),
        }))
    }

    fn decide(&mut self, choice: Choice) -> &mut Self {
        self.add(Entry::Decision(Decision {
            by: Decider::Person("me".into()),
            choice,
            reason: String::new(),
        }))
    }

    fn open(&self) -> String {
        crate::text::list(self.head_status().open_items().iter().map(|item| &item.id))
    }

    fn next(&self) -> Vec<Action> {
        next(
            &self.state,
            &Facts {
                subject: self.subject.clone(),
                ..Facts::default()
            },
            &self.policy,
        )
    }

    fn is_approved(&self) -> bool {
        matches!(self.next()[..], [Action::Stop(Stop::Approved(_))])
    }
}

#[test]
fn who_closes_an_item() {
    type Rulings<'a> = &'a [(&'a str, Option<Disposition>)];
    let cases: [(&str, &[&str], Rulings<'_>, bool); 7] = [
        (
            "everyone resolves it",
            &["a", "b"],
            &[("a", Some(Resolved)), ("b", Some(Resolved))],
            true,
        ),
        (
            "its raiser resolves it, and another is silent",
            &["a", "b"],
            &[("a", Some(Resolved)), ("b", None)],
            true,
        ),
        (
            "its raiser is silent",
            &["a", "b"],
            &[("a", None), ("b", Some(Resolved))],
            false,
        ),
        (
            "another upholds it",
            &["a", "b"],
            &[("a", Some(Resolved)), ("b", Some(Upheld))],
            false,
        ),
        ("only the coder says so", &["a", "b"], &[], false),
        (
            "its raiser left, and one of the others is silent",
            &["b", "c"],
            &[("b", Some(Resolved)), ("c", None)],
            false,
        ),
        (
            "its raiser left, and all the others resolve it",
            &["b", "c"],
            &[("b", Some(Resolved)), ("c", Some(Resolved))],
            true,
        ),
    ];
    for (story, reviewers, rulings, closed) in cases {
        let mut table = Table::new(&["a", "b"]);
        table.review("a", &["bug"], &[]).review("b", &[], &[]).fix();
        table.policy.reviewers = reviewers.iter().copied().map(seat).collect();
        for (reviewer, ruling) in rulings {
            table.review(reviewer, &[], ruling.map(|ruling| (1, ruling)).as_slice());
        }
        assert_eq!(
            (table.open().is_empty(), table.is_approved()),
            (closed, closed),
            "{story}"
        );
    }
}

#[test]
fn whoever_once_upheld_an_item_must_let_go_of_it() {
    let mut table = Table::new(&["a", "b"]);
    table
        .review("a", &["bug"], &[])
        .review("b", &[], &[])
        .fix()
        .review("a", &[], &[(1, Resolved)])
        .review("b", &[], &[(1, Upheld)]);
    table
        .fix()
        .review("a", &[], &[(1, Resolved)])
        .review("b", &[], &[]);
    assert_eq!(
        table.next(),
        [Action::Task(Task::Review(seat("b")))],
        "silence is no work for the coder"
    );
    assert!(table.review("b", &[], &[(1, Resolved)]).is_approved());
}

#[test]
fn what_blocks() {
    for (severity, anchor, passed_before, blocks) in [
        (Severity::Low, Anchor::Found, false, false),
        (Severity::Medium, Anchor::Found, false, true),
        (Severity::Medium, Anchor::Unquoted, false, true),
        (Severity::Medium, Anchor::Unfounded, false, false),
        (Severity::High, Anchor::Unfounded, false, true),
        (Severity::Medium, Anchor::Found, true, false),
        (Severity::Critical, Anchor::Found, true, true),
    ] {
        let mut table = Table::new(&["a"]);
        table.review_with(
            "a",
            vec![Finding {
                anchor,
                passed_before,
                ..Finding::from_text(severity, "bug")
            }],
            Vec::new(),
            true,
        );
        assert_eq!(
            table.next() == [Action::Task(Task::Fix)],
            blocks,
            "{severity} {anchor:?} {passed_before}"
        );
    }
}

#[test]
fn an_approval_is_bound_to_head_base_and_scope() {
    let changes: [fn(&mut Subject); 4] = [
        |subject| subject.head = Sha::new("other"),
        |subject| subject.base = Some(Sha::new("wider")),
        |subject| subject.excluded.clear(),
        |subject| subject.instructions = Some("new".into()),
    ];
    for change in changes {
        let mut table = Table::new(&["a"]);
        table.subject.excluded.push("vendor/".into());
        assert!(table.review("a", &[], &[]).is_approved());
        change(&mut table.subject);
        assert_eq!(table.next(), [Action::Task(Task::Review(seat("a")))]);
    }
}

#[test]
fn the_limit_counts_since_a_persons_push_and_skips_incomplete_rounds() {
    let mut table = Table::new(&["a"]);
    table.policy.max_rounds = 2;
    table
        .review("a", &["bug"], &[])
        .fix()
        .review("a", &[], &[(1, Upheld)]);
    assert_eq!(table.next(), [Action::Stop(Stop::RoundLimit(2))]);
    assert_eq!(
        table.decide(Choice::Extend(1)).next(),
        [Action::Task(Task::Fix)]
    );
    assert_eq!(
        table.fix().review("a", &[], &[(1, Upheld)]).next(),
        [Action::Stop(Stop::RoundLimit(3))]
    );
    table.push().review_with("a", Vec::new(), Vec::new(), false);
    table.subject.base = Some(Sha::new("retargeted"));
    assert_eq!(
        table.review("a", &[], &[(1, Upheld)]).next(),
        [Action::Task(Task::Fix)]
    );
    assert_eq!(
        table.fix().review("a", &[], &[(1, Upheld)]).next(),
        [Action::Stop(Stop::RoundLimit(2))]
    );
}

#[test]
fn the_limit_counts_from_the_last_approval() {
    let mut table = Table::new(&["a"]);
    table.policy.max_rounds = 2;
    assert!(
        table
            .review("a", &["bug"], &[])
            .fix()
            .review("a", &[], &[(1, Resolved)])
            .is_approved()
    );
    table.subject.instructions = Some("new".into());
    assert_eq!(
        table.review("a", &["other"], &[]).next(),
        [Action::Task(Task::Fix)]
    );
}

#[test]
fn only_a_passing_gate_closes_its_item() {
    let mut table = Table::new(&["a"]);
    table.policy.test_command = Some("test".into());
    table.review("a", &[], &[]).gate(false).fix().review_with(
        "a",
        Vec::new(),
        vec![(ItemId::gate(), Resolved)],
        true,
    );
    assert_eq!(
        (table.open().as_str(), table.next()),
        (
            "item-test-gate",
            vec![Action::Task(Task::Check(Check::Gate))]
        )
    );
    table.policy.test_command = None;
    assert_eq!(table.next(), [Action::Stop(Stop::GateFailed)]);
    assert!(table.gate(true).is_approved());
}

#[test]
fn two_racing_machines_lose_no_finding() {
    let mut here = Table::new(&["a"]);
    let mut there = Table::new(&["a"]);
    here.review("a", &["first"], &[])
        .fix()
        .review("a", &[], &[(1, Resolved)]);
    there.review("a", &["second", "third"], &[]);
    assert!(here.is_approved());
    here.state.apply(&Record {
        id: RecordId::new("late"),
        ..there.records[0].clone()
    });
    assert_eq!(
        (here.open().as_str(), here.next()),
        (
            "item-3, item-2",
            vec![Action::Task(Task::Review(seat("a")))]
        )
    );
}

#[test]
fn a_late_review_of_an_old_head_keeps_its_findings_and_cancels_nothing() {
    for (findings, approved) in [(&[][..], true), (&["bug"], false)] {
        let mut slow = Table::new(&["a"]);
        let mut fast = Table {
            machine: "fast",
            ..Table::new(&["a"])
        };
        slow.review("a", findings, &[]);
        fast.push().review("a", &[], &[]);
        fast.state = State::fold_for(
            &fast.subject.head,
            &[fast.records.clone(), slow.records].concat(),
            Vec::new(),
        );
        assert_eq!(
            (
                fast.is_approved(),
                fast.head_status().missing_reviewers().len()
            ),
            (approved, 0)
        );
    }
}

#[test]
fn an_id_means_what_its_writer_meant() {
    let mut here = Table::new(&["a", "b"]);
    let mut there = Table {
        machine: "there",
        ..Table::new(&["a", "b"])
    };
    here.review("a", &["typo"], &[])
        .decide(Choice::Dismiss(ItemId::numbered(1)));
    there
        .review("a", &["data loss"], &[])
        .review("b", &["data loss"], &[]);
    let open = |records: &[&[Record]]| {
        let state = State::fold(records.iter().copied().flatten(), Vec::new());
        let items = HeadStatus::new(&state, &here.subject, &here.policy).open_items();
        items
            .iter()
            .map(|item| format!("{} {}", item.finding().title, item.raisers().len()))
            .collect::<Vec<_>>()
    };
    assert_eq!(open(&[&here.records, &there.records]), ["data loss 2"]);
    assert_eq!(open(&[&there.records, &here.records]), ["data loss 2"]);
    assert_eq!(
        open(&[&there.records, &here.records[1..]]),
        ["data loss 2"],
        "only the decision is trusted"
    );
}

#[test]
fn only_an_ordinary_finding_can_be_left_for_later() {
    for (severity, is_upheld, approved) in [
        (Severity::High, false, true),
        (Severity::Critical, false, false),
        (Severity::High, true, false),
    ] {
        let mut table = Table::new(&["a"]);
        table.review_with(
            "a",
            vec![Finding::from_text(severity, "bug")],
            Vec::new(),
            true,
        );
        if is_upheld {
            table.decide(Choice::Uphold(ItemId::numbered(1)));
        }
        assert_eq!(
            table
                .fix()
                .review("a", &[], &[(1, Disposition::Deferred)])
                .is_approved(),
            approved
        );
    }
}

#[test]
fn an_item_whose_record_is_lost_can_still_be_closed() {
    let mut table = Table::new(&["a"]);
    table
        .review("a", &["bug"], &[])
        .fix()
        .review("a", &[], &[(1, Resolved)]);
    table.state = State::fold(&table.records[1..2], Vec::new());
    assert_eq!(table.open(), "item-1");
    assert!(table.review("a", &[], &[(1, Resolved)]).is_approved());
}

#[test]
fn skipping_damage_voids_the_reviews_and_keeps_the_carried_items() {
    let mut table = Table::new(&["a"]);
    table
        .review("a", &["bug"], &[])
        .fix()
        .review("a", &["other"], &[(1, Upheld)]);
    let damage = Damage {
        key: "lost".into(),
        place: String::new(),
        problem: String::new(),
    };
    table.state = State::fold(&table.records[1..], vec![damage]);
    assert_eq!(table.next(), [Action::Stop(Stop::Damaged)]);
    table.decide(Choice::SkipDamage(vec!["lost".into()]));
    assert_eq!(
        (table.open().as_str(), table.next()),
        (
            "item-1, item-2",
            vec![Action::Task(Task::Review(seat("a")))]
        )
    );
}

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
fn assert_earned(table: &Table) {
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
