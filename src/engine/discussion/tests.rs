use serde_json::{Value, json};

use super::*;
use crate::engine::{Call, Cause, Fault, SeatName, Sha};

const SEATS: [&str; 3] = ["A", "B", "C"];

fn seats(names: &[&str]) -> Vec<SeatName> {
    names.iter().copied().map(SeatName::new).collect()
}

fn vote(outcome: &str) -> Value {
    json!({"kind": "discuss_review", "outcome": outcome, "rationale": "Exports are useful."})
}

fn split(proposals: &[&str]) -> Value {
    json!({"kind": "discuss_review", "outcome": "split", "rationale": "Too big.", "split_proposals": proposals})
}

fn answer(text: impl Into<Value>, weights: &[&str]) -> Value {
    let items: Vec<Value> = weights
        .iter()
        .map(|status| json!({"status": status, "text": "Locales."}))
        .collect();
    json!({"kind": "discuss_answer", "answer": text.into(), "rationale": "Common.", "confidence": "high", "unresolved_items": items})
}

fn fault(cause: Cause) -> Fault {
    Fault::new(cause, "no")
}

#[derive(Default)]
struct Debate {
    remarks: Vec<Remark>,
    attempts: Attempts,
    rules: DiscussionRules,
}

impl Debate {
    /// A first round that is also the last, in which A, B and so on have said this.
    fn of(positions: &[Value]) -> Self {
        let mut debate = Self::default();
        debate.rules.debaters = seats(&SEATS[..positions.len()]);
        debate.round(1, positions);
        debate
    }

    fn analyzed(mut self) -> Self {
        self.rules.analyzer = Some(SeatName::new("Z"));
        self
    }

    fn record(&mut self, round: u32, kind: RemarkKind) {
        self.remarks.push(Remark {
            subject: Sha::default(),
            round,
            mode: self.rules.mode,
            seats: Vec::new(),
            kind,
        });
    }

    fn round(&mut self, number: u32, positions: &[Value]) {
        for (seat, position) in seats(&SEATS).into_iter().zip(positions) {
            let position = serde_json::from_value(position.clone()).unwrap();
            self.record(
                number,
                RemarkKind::Position(Statement {
                    call: Call {
                        seat,
                        ..Call::default()
                    },
                    position,
                }),
            );
        }
    }

    fn transcript(&self) -> Transcript {
        Transcript::fold(&self.remarks, &Sha::default())
    }

    fn next(&self) -> Step {
        next(&self.transcript(), &self.attempts, &self.rules)
    }

    #[track_caller]
    fn summary(&self) -> Summary {
        match self.next() {
            Step::Close(summary) => summary,
            other => panic!("{other:?}"),
        }
    }

    fn close(&mut self) {
        let number = self.transcript().current(self.rules.last_round()).number;
        self.record(number, RemarkKind::Summary(self.summary()));
    }

    /// The outcome and the kind of consensus, separated by a space.
    #[track_caller]
    fn verdict(&self, mode: ResultMode) -> String {
        let verdict = self.summary().verdict;
        verdict.map_or("goes on".into(), |it| {
            format!("{} {}", it.outcome(mode), it.consensus_kind())
        })
    }
}

#[test]
fn a_vote_ends_only_when_it_is_unanimous_or_the_rounds_run_out() {
    for (votes, early, last) in [
        (
            ["implement", "implement"],
            "implement unanimous",
            "implement unanimous",
        ),
        (
            ["do-not-implement", "do-not-implement"],
            "do-not-implement unanimous",
            "do-not-implement unanimous",
        ),
        (
            ["needs-human", "needs-human"],
            "needs-human unanimous",
            "needs-human unanimous",
        ),
        (
            ["implement", "do-not-implement"],
            "goes on",
            "needs-human deadlock",
        ),
    ] {
        let mut debate = Debate::of(&votes.map(vote));
        assert_eq!(debate.verdict(ResultMode::Triage), last);
        debate.rules.rebuttal_rounds = 1;
        assert_eq!(debate.verdict(ResultMode::Triage), early);
    }
}

#[test]
fn a_human_decision_outranks_a_blocker_which_outranks_agreement() {
    let escalation = || answer(Value::Null, &["human-decision"]);
    for (answers, early, last) in [
        (
            [
                answer("Use commas.", &["follow-up"]),
                answer(" use\nCOMMAS. ", &[]),
            ],
            "answer unanimous",
            "answer unanimous",
        ),
        (
            [answer("Commas", &[]), answer("Tabs", &[])],
            "goes on",
            "deadlock deadlock",
        ),
        (
            [answer("Commas", &["blocker"]), answer("Commas", &[])],
            "goes on",
            "deadlock deadlock",
        ),
        (
            [
                answer("Commas", &["blocker"]),
                answer("Commas", &["human-decision"]),
            ],
            "goes on",
            "needs-human deadlock",
        ),
        (
            [escalation(), answer("A person must decide", &[])],
            "goes on",
            "needs-human deadlock",
        ),
        (
            [escalation(), escalation()],
            "needs-human unanimous",
            "needs-human unanimous",
        ),
    ] {
        let mut debate = Debate::of(&answers);
        assert_eq!(debate.verdict(ResultMode::Answer), last, "{answers:?}");
        debate.rules.rebuttal_rounds = 1;
        assert_eq!(debate.verdict(ResultMode::Answer), early, "{answers:?}");
    }
}

#[test]
fn rebuttals_converge_and_split_proposals_are_merged() {
    let mut debate = Debate::of(&[vote("implement"), split(&["Encoder"])]);
    debate.rules.rebuttal_rounds = 2;
    debate.close();
    assert_eq!(debate.next(), Step::Hear(seats(&["A", "B"])));
    debate.round(2, &[split(&["Flag", "encoder"])]);
    assert_eq!(debate.next(), Step::Hear(seats(&["B"])));
    // A's second position in the round does not count.
    debate.round(2, &[vote("implement"), split(&["Encoder", "Docs"])]);
    assert_eq!(debate.verdict(ResultMode::Triage), "split converged");
    debate.close();
    let Step::Halt(Halt::Concluded(verdict)) = debate.next() else {
        panic!("not concluded")
    };
    assert_eq!(verdict.split_proposals(), ["Flag", "encoder", "Docs"]);
}

#[test]
fn a_failed_debater_stops_the_run_unless_a_partial_round_is_allowed_and_has_two_voices() {
    for (spoken, on_failure, cause, halt) in [
        (2, OnFailure::Fail, Cause::Timeout, Halt::Unavailable),
        (1, OnFailure::Partial, Cause::Timeout, Halt::Unavailable),
        (2, OnFailure::Partial, Cause::Quota, Halt::Quota),
        (
            2,
            OnFailure::Partial,
            Cause::Pending,
            Halt::Host(seats(&["C"])),
        ),
    ] {
        let mut debate = Debate::of(&vec![vote("implement"); spoken]);
        debate.rules.debaters = seats(&SEATS);
        debate.rules.on_failure = on_failure;
        debate.attempts.failures = seats(&SEATS[spoken..])
            .into_iter()
            .map(|seat| (seat, fault(cause)))
            .collect();
        assert_eq!(debate.next(), Step::Halt(halt));
    }
}

#[test]
fn a_partial_round_is_never_consensus() {
    for (position, mode, last) in [
        (
            vote("implement"),
            ResultMode::Triage,
            "needs-human deadlock",
        ),
        (
            answer("Commas", &[]),
            ResultMode::Answer,
            "deadlock deadlock",
        ),
    ] {
        let mut debate = Debate::of(&[position.clone(), position]).analyzed();
        debate.rules.debaters = seats(&SEATS);
        debate.rules.on_failure = OnFailure::Partial;
        debate
            .attempts
            .failures
            .insert(SeatName::new("C"), fault(Cause::Timeout));
        debate.attempts.analysis = Some(Err(fault(Cause::Empty)));
        assert_eq!(debate.verdict(mode), last);
        debate.rules.rebuttal_rounds = 1;
        assert_eq!(debate.verdict(mode), "goes on");
        assert_eq!(
            debate.summary().absent,
            [Absence {
                seat: SeatName::new("C"),
                reason: "timeout".into()
            }]
        );

        // Nor does it become one when the limit is lowered and the absent seat is left out.
        debate.close();
        debate.rules.rebuttal_rounds = 0;
        debate.rules.debaters = seats(&["A", "B"]);
        assert_eq!(debate.verdict(mode), last);
        debate.close();
        assert!(
            progress(&debate.remarks, &Sha::default())
                .is_some_and(|it| it.done && it.completed_rounds == 1)
        );
    }
}

#[test]
fn a_dissent_still_counts_once_its_seat_is_left_out() {
    let mut debate = Debate::of(&[vote("implement"), vote("do-not-implement")]);
    debate.rules.debaters.pop();
    assert_eq!(debate.verdict(ResultMode::Triage), "needs-human deadlock");
}

fn comparison(likeness: Likeness, supporters: &[&str], decisions: &[&str]) -> Comparison {
    let remaining_decisions = decisions.iter().map(ToString::to_string).collect();
    Comparison {
        likeness,
        recommendation: "Commas".into(),
        remaining_decisions,
        supporters: seats(supporters),
    }
}

fn compared(comparison: Result<Comparison, Fault>) -> Debate {
    let mut debate =
        Debate::of(&[answer("Use commas", &[]), answer("Commas, quoted", &[])]).analyzed();
    assert_eq!(debate.next(), Step::Compare);
    debate.attempts.comparison = Some(comparison);
    debate.attempts.analysis = Some(Ok(Analysis::default()));
    debate
}

#[test]
fn differing_answers_converge_only_if_shown_equivalent_for_everyone() {
    for (comparison, verdict) in [
        (
            Ok(comparison(Likeness::Equivalent, &["a", "B"], &[])),
            "answer semantic-equivalent",
        ),
        (
            Ok(comparison(Likeness::Equivalent, &["A"], &[])),
            "deadlock deadlock",
        ),
        (
            Ok(comparison(Likeness::Equivalent, &["A", "B", "Nobody"], &[])),
            "deadlock deadlock",
        ),
        (
            Ok(comparison(Likeness::Conflict, &["A", "B"], &[])),
            "deadlock deadlock",
        ),
        (Err(fault(Cause::Timeout)), "deadlock deadlock"),
    ] {
        assert_eq!(compared(comparison).verdict(ResultMode::Answer), verdict);
    }
}

#[test]
fn no_verdict_is_reached_without_a_seat_that_will_answer_later() {
    for (cause, [analyzer, debater]) in [
        (
            Cause::Pending,
            ["Z", "B"].map(|seat| Halt::Host(seats(&[seat]))),
        ),
        (Cause::Quota, [Halt::Quota, Halt::Quota]),
    ] {
        assert_eq!(compared(Err(fault(cause))).next(), Step::Halt(analyzer));
        let mut debate = compared(Ok(comparison(Likeness::Compatible, &["A", "B"], &[])));
        let words = [Ok(Confirmation::Confirm), Err(fault(cause))];
        debate.attempts.confirmations = seats(&SEATS).into_iter().zip(words).collect();
        assert_eq!(debate.next(), Step::Halt(debater));
    }
}

#[test]
fn compatible_answers_need_every_debater_to_arrive_at_one_wording() {
    let refine = |text: &str| Ok(Confirmation::Refine(text.into()));
    for (words, verdict) in [
        (
            [Ok(Confirmation::Confirm), Ok(Confirmation::Confirm)],
            "answer debater-confirmed",
        ),
        (
            [Ok(Confirmation::Confirm), refine("commas")],
            "answer debater-confirmed",
        ),
        (
            [Ok(Confirmation::Confirm), refine("Tabs")],
            "deadlock deadlock",
        ),
        (
            [Ok(Confirmation::Confirm), Err(fault(Cause::Empty))],
            "deadlock deadlock",
        ),
    ] {
        // Decisions that remain make an "equivalent" only compatible.
        let comparison = comparison(Likeness::Equivalent, &["A", "B"], &["Quoting"]);
        let mut debate = compared(Ok(comparison.clone()));
        assert_eq!(debate.next(), Step::Confirm(seats(&["A", "B"]), comparison));
        debate.attempts.confirmations = seats(&SEATS).into_iter().zip(words).collect();
        assert_eq!(debate.verdict(ResultMode::Answer), verdict);
    }
}

#[test]
fn the_analyzer_is_not_asked_about_a_consensus_or_past_a_blocker() {
    assert_eq!(
        Debate::of(&[vote("implement"), vote("implement")])
            .analyzed()
            .summary()
            .analysis,
        None
    );
    let blocked =
        Debate::of(&[answer("Commas", &["blocker"]), answer("Use commas", &[])]).analyzed();
    assert_eq!(
        blocked.next(),
        Step::Synthesize(DiscussionVerdict {
            conclusion: Conclusion::Blocked,
            agreement: None
        })
    );
}

#[test]
fn an_agenda_is_believed_only_as_far_as_the_round_supports_it() {
    let mut debate = Debate::of(&[vote("implement"), split(&["Encoder"])]).analyzed();
    debate.rules.rebuttal_rounds = 1;
    assert_eq!(debate.next(), Step::SetAgenda);
    let mut believed = |seat: &str| {
        let dispute = json!({"topic": "Scope", "positions": {seat: "Small."}, "question_for_next_round": "Split?"});
        let agenda =
            json!({"consensus": ["Useful.", "Rewrite everything."], "disagreements": [dispute]});
        debate.attempts.analysis = Some(Ok(serde_json::from_value(agenda).unwrap()));
        debate.summary().analysis
    };
    assert_eq!(believed("Nobody"), None);
    let agenda = believed("a").unwrap();
    assert_eq!(agenda.consensus, ["Useful."]);
    assert!(
        agenda.disagreements[0]
            .positions
            .contains_key(&SeatName::new("A"))
    );
}

#[test]
fn a_foreign_final_summary_is_borne_out_by_the_positions() {
    for (second, recorded, conclusion) in [
        (
            "implement",
            Some(Agreement::Unanimous),
            Conclusion::Implement,
        ),
        ("implement", None, Conclusion::Deadlock),
        (
            "needs-human",
            Some(Agreement::Unanimous),
            Conclusion::Deadlock,
        ),
        (
            "needs-human",
            Some(Agreement::SemanticEquivalent),
            Conclusion::Deadlock,
        ),
    ] {
        let mut debate = Debate::of(&[vote("implement"), vote(second)]);
        debate.record(1, RemarkKind::ForeignFinal(Summary::default(), recorded));
        assert_eq!(
            debate.transcript().latest.verdict().unwrap().conclusion,
            conclusion
        );
    }
}

#[test]
fn an_overview_quotes_whole_sentences_and_leaves_the_last_questions_to_a_person() {
    let mut wordy = vote("implement");
    wordy["rationale"] = format!("It is small. It is wanted. {}", "And more ".repeat(30)).into();
    let mut debate = Debate::of(&[wordy, split(&["Encoder"])]);
    debate.close();
    assert_eq!(
        debate.transcript().overview().disputed,
        [
            "A: implement. It is small. It is wanted.",
            "B: split. Too big."
        ]
    );

    let mut debate = Debate::of(&[vote("implement"), split(&["Encoder"])]).analyzed();
    let dispute = json!({"topic": "Scope", "positions": {"A": "Small."}, "question_for_next_round": "Split?"});
    debate.attempts.analysis = Some(Ok(serde_json::from_value(
        json!({"disagreements": [dispute]}),
    )
    .unwrap()));
    debate.close();
    let overview = debate.transcript().overview();
    assert_eq!(
        overview.disputed,
        ["A: implement", "B: split", "Scope (A: Small.)"]
    );
    assert_eq!(overview.decisions, ["Split?"]);
}
