//! Who opens and closes an item, and what an approval and the round limit count from.

use super::*;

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
