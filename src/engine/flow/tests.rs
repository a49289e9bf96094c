use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::engine::Sha;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn flow(mode: Pace, round_limit: u32) -> Flow {
    Flow {
        mode,
        round_limit,
        ..Flow::default()
    }
}

fn obey(flow: &mut Flow, command: Value) -> Result<Phase, Refusal> {
    flow.obey(serde_json::from_value(command).unwrap(), NOW)
        .map(|()| flow.state)
}

fn act(flow: &mut Flow, action: &str) -> Phase {
    obey(flow, json!({"action": action})).unwrap()
}

fn mark(flow: &mut Flow) -> Phase {
    flow.react_to(&FlowFacts {
        marker: Some(" ready ".into()),
        ..FlowFacts::default()
    });
    flow.state
}

fn reach(flow: &mut Flow, verdict: FlowVerdict, blocker: Option<Reason>) -> Phase {
    flow.review(Sha::new("tree"), 0);
    flow.conclude(
        Conclusion::Reached {
            verdict,
            findings: 1,
            blocker: blocker.map(|it| Blocker::new(it, "why")),
        },
        NOW,
    );
    flow.state
}

fn relay(flow: &mut Flow) -> Phase {
    flow.begin_relay(0, NOW);
    flow.end_relay(NOW);
    flow.state
}

fn round(flow: &mut Flow, verdict: FlowVerdict, blocker: Option<Reason>) -> Phase {
    mark(flow);
    reach(flow, verdict, blocker);
    relay(flow)
}

#[test]
fn each_verdict_is_relayed_before_it_takes_effect() {
    for (verdict, limit, end) in [
        (FlowVerdict::Approve, 1, Phase::Approved),
        (FlowVerdict::Comment, 1, Phase::DoneComment),
        (FlowVerdict::RequestChanges, 1, Phase::NeedsDecision),
        (FlowVerdict::RequestChanges, 2, Phase::Fixing),
        (FlowVerdict::RequestChanges, 0, Phase::Fixing),
    ] {
        let mut flow = flow(Pace::Auto, limit);
        let states = [
            mark(&mut flow),
            reach(&mut flow, verdict, None),
            relay(&mut flow),
        ];
        assert_eq!(states, [Phase::Spawning, Phase::Relaying, end]);
        assert_eq!(flow.rounds[0].ready_note.as_deref(), Some("ready"));
    }
}

#[test]
fn manual_mode_stops_before_the_review_and_before_the_relay() {
    let mut flow = flow(Pace::Manual, 5);
    assert_eq!(
        (mark(&mut flow), mark(&mut flow), flow.rounds.len()),
        (Phase::SpawnPending, Phase::SpawnPending, 1)
    );
    assert_eq!(
        obey(
            &mut flow,
            json!({"action": "advance", "note": "é".repeat(3_000)})
        ),
        Ok(Phase::Spawning)
    );
    assert_eq!(
        (flow.rounds[0].is_steered, flow.rounds[0].ready_note.clone()),
        (true, Some("é".repeat(2_000)))
    );
    assert_eq!(
        reach(&mut flow, FlowVerdict::Approve, None),
        Phase::RelayPending
    );
    assert_eq!(act(&mut flow, "advance"), Phase::Relaying);
}

#[test]
fn an_action_is_refused_outside_its_states_and_offered_only_within_them() {
    use Phase::*;
    let all = [
        WaitingReady,
        SpawnPending,
        Spawning,
        Reviewing,
        RelayPending,
        Relaying,
        Fixing,
        NeedsDecision,
        Paused,
    ];
    for (action, allowed) in [
        ("advance", &[WaitingReady, SpawnPending, RelayPending][..]),
        ("retry-round", &[NeedsDecision]),
        ("review-now", &[Fixing]),
        ("cancel-round", &[Reviewing]),
        ("another-round", &[DoneComment]),
    ] {
        for state in all.into_iter().chain([Approved, DoneComment, Closed]) {
            let before = Flow {
                state,
                rounds: vec![FlowRound::default()],
                ..Flow::default()
            };
            let mut after = before.clone();
            let is_allowed = obey(&mut after, json!({"action": action})).is_ok();
            assert_eq!(
                [
                    is_allowed,
                    before != after,
                    before.ways_on().contains(&action)
                ],
                [allowed.contains(&state); 3]
            );
        }
    }
}

#[test]
fn a_pause_holds_while_the_review_under_way_ends() {
    let mut flow = flow(Pace::Auto, 5);
    mark(&mut flow);
    assert_eq!(
        [act(&mut flow, "pause"), act(&mut flow, "pause")],
        [Phase::Paused; 2]
    );
    assert_eq!(
        (reach(&mut flow, FlowVerdict::Approve, None), flow.due()),
        (Phase::Paused, Due::Wait)
    );
    assert_eq!(
        [act(&mut flow, "resume"), act(&mut flow, "resume")],
        [Phase::Relaying; 2]
    );
    assert_eq!(
        [relay(&mut flow), act(&mut flow, "pause")],
        [Phase::Approved; 2]
    );
}

#[test]
fn a_new_limit_lifts_a_limit_stop_and_no_other() {
    let limit = |flow: &mut Flow, rounds: i64| {
        obey(flow, json!({"action": "set-round-limit", "rounds": rounds}))
    };
    let mut flow = flow(Pace::Auto, 2);
    round(&mut flow, FlowVerdict::RequestChanges, None);
    round(&mut flow, FlowVerdict::RequestChanges, None);
    assert_eq!(
        (limit(&mut flow, 1), flow.round_limit),
        (Ok(Phase::NeedsDecision), 2)
    );
    assert!(matches!(limit(&mut flow, 51), Err(Refusal::BadValue(_))));
    assert_eq!(limit(&mut flow, 0), Ok(Phase::WaitingReady));
    assert_eq!(
        round(
            &mut flow,
            FlowVerdict::RequestChanges,
            Some(Reason::NotConverging)
        ),
        Phase::NeedsDecision
    );
    assert_eq!(limit(&mut flow, 0), Ok(Phase::NeedsDecision));
    assert_eq!(
        (act(&mut flow, "extend"), flow.round_limit),
        (Phase::WaitingReady, 0)
    );
}

#[test]
fn an_extension_is_of_one_to_twenty_rounds() {
    for (rounds, limit) in [
        (Value::Null, 6),
        (json!(0), 6),
        (json!(3), 8),
        (json!(99), 25),
    ] {
        let mut flow = flow(Pace::Auto, 5);
        obey(&mut flow, json!({"action": "extend", "rounds": rounds})).unwrap();
        assert_eq!(flow.round_limit, limit);
    }
}

#[test]
fn an_approval_of_a_tree_that_has_since_changed_approves_nothing() {
    let mut flow = flow(Pace::Auto, 5);
    mark(&mut flow);
    reach(&mut flow, FlowVerdict::Approve, None);
    flow.compare_tree(false);
    flow.end_relay(NOW);
    assert_eq!(
        (flow.state, flow.stop_reason),
        (Phase::NeedsDecision, Some(Reason::TreeChanged))
    );
    assert_eq!(
        (
            act(&mut flow, "retry-round"),
            flow.turn(),
            &flow.rounds[0].snapshot
        ),
        (Phase::Spawning, Some((1, 2)), &None)
    );
}

#[test]
fn it_goes_on_by_itself_after_a_quota_reset_or_a_ruling() {
    let reset = NOW + jiff::SignedDuration::from_hours(1);
    let quota = Blocker {
        resume_at: Some(reset),
        ..Blocker::new(Reason::Quota, "out of quota")
    };
    let react = |flow: &mut Flow, now, decisions| {
        flow.react_to(&FlowFacts {
            now,
            decisions,
            ..FlowFacts::default()
        });
        flow.state
    };
    let mut flow = flow(Pace::Auto, 5);
    mark(&mut flow);
    flow.review(Sha::new("tree"), 0);
    flow.conclude(Conclusion::Failed(quota.clone()), NOW);
    assert_eq!(react(&mut flow, NOW, 1), Phase::NeedsDecision);
    let mut paused = flow.clone();
    act(&mut paused, "pause");
    assert_eq!(
        [react(&mut paused, reset, 0), react(&mut flow, reset, 0)],
        [Phase::Paused, Phase::Reviewing]
    );

    reach(
        &mut flow,
        FlowVerdict::RequestChanges,
        Some(Reason::Dispute),
    );
    flow.hold_up(quota);
    let mut paused = flow.clone();
    assert_eq!(
        [act(&mut paused, "pause"), react(&mut paused, reset, 0)],
        [Phase::Paused; 2]
    );
    assert_eq!(
        [react(&mut flow, NOW, 0), react(&mut flow, reset, 0)],
        [Phase::Paused, Phase::Relaying]
    );
    relay(&mut flow);
    assert_eq!(
        [react(&mut flow, NOW, 0), react(&mut flow, NOW, 1)],
        [Phase::NeedsDecision, Phase::Reviewing]
    );
}

#[test]
fn a_ruling_is_relayed_only_if_it_changes_what_the_implementer_is_to_do() {
    let rule = |flow: &mut Flow, verdict, blocker| {
        flow.react_to(&FlowFacts {
            decisions: 1,
            ..FlowFacts::default()
        });
        assert_eq!(flow.state, Phase::Reviewing);
        reach(flow, verdict, blocker)
    };
    let mut flow = flow(Pace::Auto, 5);
    round(
        &mut flow,
        FlowVerdict::RequestChanges,
        Some(Reason::Dispute),
    );
    assert_eq!(
        rule(
            &mut flow,
            FlowVerdict::RequestChanges,
            Some(Reason::Dispute)
        ),
        Phase::NeedsDecision
    );
    assert_eq!(
        [
            rule(&mut flow, FlowVerdict::RequestChanges, None),
            relay(&mut flow)
        ],
        [Phase::Relaying, Phase::Fixing]
    );
    assert_eq!(
        rule(&mut flow, FlowVerdict::RequestChanges, None),
        Phase::Fixing
    );
    assert_eq!(rule(&mut flow, FlowVerdict::Approve, None), Phase::Relaying);
}

#[test]
fn a_limit_that_was_lowered_during_a_fix_holds() {
    let mut flow = flow(Pace::Auto, 5);
    round(&mut flow, FlowVerdict::RequestChanges, None);
    obey(&mut flow, json!({"action": "set-round-limit", "rounds": 1})).unwrap();
    assert_eq!(
        [mark(&mut flow), act(&mut flow, "extend"), mark(&mut flow)],
        [Phase::NeedsDecision, Phase::WaitingReady, Phase::Spawning]
    );
}

#[test]
fn a_quota_that_never_comes_back_is_waited_for_a_few_times() {
    let mut flow = flow(Pace::Auto, 5);
    mark(&mut flow);
    let waits = [(); 6].map(|()| {
        flow.conclude(
            Conclusion::Failed(Blocker {
                resume_at: Some(NOW),
                ..Blocker::new(Reason::Quota, "")
            }),
            NOW,
        );
        flow.resume_at.map(|time| time.as_second() / 60)
    });
    assert_eq!(waits, [Some(1), Some(2), Some(3), Some(4), Some(5), None]);
}

#[test]
fn a_flow_of_format_1_opens_whole() {
    let file: Value =
        serde_json::from_str(include_str!("../../../tests/fixtures/format-1/flow.json")).unwrap();
    let flow: Flow = serde_json::from_value(file["data"].clone()).unwrap();
    assert_eq!(
        (flow.state, flow.rounds[0].verdict),
        (Phase::RelayPending, Some(FlowVerdict::RequestChanges))
    );
    assert_eq!(json!(flow), file["data"]);
}
