//! Whatever the order of pushes, verdicts, conflicts and check results, only an earned commit is merged.

use std::collections::HashMap;
use std::time::Duration;

use super::super::ci::{CiJob, CiRules, CiStatus, CiVerdict, MANAGED_STATUS, Progress};
use super::any_agents::assert_earned;
use super::*;

const MINUTE: Duration = Duration::from_secs(60);

fn job(name: &str, progress: Progress) -> CiJob {
    CiJob {
        name: name.into(),
        progress,
        creator: Some("ci".into()),
        ..CiJob::default()
    }
}

fn rules() -> CiRules {
    CiRules {
        waits: true,
        merges: true,
        managed_by: None,
        ignored: Vec::new(),
        timeout: 5 * MINUTE,
        startup: MINUTE,
        queued_grace: 2 * MINUTE,
        merge_attempts: 3,
    }
}

#[test]
fn only_a_finished_board_is_green() {
    let judge = |jobs: &[CiJob], change: fn(&mut CiStatus, &mut CiRules)| {
        let mut ci_status = CiStatus {
            jobs: jobs.to_vec(),
            ..CiStatus::default()
        };
        let mut rules = rules();
        change(&mut ci_status, &mut rules);
        ci_status.judge(&rules, &[])
    };
    let [passed, failed, running, queued] = [
        Progress::Passed,
        Progress::Failed,
        Progress::Running,
        Progress::Queued(Some(2 * MINUTE)),
    ]
    .map(|it| [job("a", it)]);
    let pending =
        |names: &[&str]| CiVerdict::Pending(names.iter().map(|name| (*name).into()).collect());
    assert_eq!(judge(&passed, |_, _| ()), CiVerdict::Green);
    assert_eq!(judge(&running, |_, _| ()), pending(&["a"]));
    assert_eq!(
        judge(&queued, |_, _| ()),
        CiVerdict::Stalled(queued.to_vec())
    );
    assert_eq!(
        judge(&passed, |ci_status, _| ci_status.required =
            vec!["b".into()]),
        pending(&["b"])
    );
    assert_eq!(
        judge(&failed, |ci_status, _| ci_status.base_jobs =
            ci_status.jobs.clone()),
        CiVerdict::Inherited(failed.to_vec())
    );
    assert_eq!(judge(&[], |_, _| ()), pending(&[]));
    assert_eq!(
        judge(&[], |ci_status, _| ci_status.seen_for = MINUTE),
        CiVerdict::NoCi
    );
    assert_eq!(
        judge(&[], |ci_status, _| (
            ci_status.seen_for,
            ci_status.is_muted
        ) = (MINUTE, true)),
        pending(&[])
    );
    let not_run = |name: &str| CiVerdict::NotRun(vec![name.into()]);
    let started = |ci_status: &mut CiStatus, _: &mut CiRules| {
        ci_status.seen_for = MINUTE;
        ci_status.usual = vec!["b".into()];
    };
    assert_eq!(judge(&[], started), not_run("b"));
    assert_eq!(
        judge(&passed, |ci_status, _| ci_status.usual = vec!["b".into()]),
        pending(&["b"])
    );
    assert_eq!(judge(&passed, started), not_run("b"));
    let only_watching = |ci_status: &mut CiStatus, rules: &mut CiRules| {
        ci_status.seen_for = MINUTE;
        ci_status.usual = vec!["b".into()];
        rules.merges = false;
    };
    assert_eq!(judge(&passed, only_watching), CiVerdict::Green);
    let skipped = job("b", Progress::Skipped);
    assert_eq!(
        judge(&[passed[0].clone(), skipped.clone()], |ci_status, _| {
            ci_status.usual = vec!["b".into()]
        }),
        CiVerdict::Green
    );
    assert_eq!(
        judge(&[skipped], |ci_status, _| ci_status.seen_for = MINUTE),
        not_run("b")
    );
    let status = [job(MANAGED_STATUS, Progress::Passed)];
    assert_eq!(
        judge(&status, |_, rules| rules.managed_by = Some("ci".into())),
        CiVerdict::Green
    );
    assert_eq!(
        judge(&status, |_, rules| rules.managed_by = Some("other".into())),
        pending(&[MANAGED_STATUS])
    );
}

/// What is due on a reviewed head with these checks, once the start-up time has passed.
fn due(table: &Table, jobs: &[(&str, Progress)]) -> Vec<Action> {
    let jobs = jobs
        .iter()
        .map(|(name, progress)| job(name, *progress))
        .collect();
    let ci_status = CiStatus {
        head: table.subject.head.clone(),
        jobs,
        seen_for: MINUTE,
        ..CiStatus::default()
    };
    let facts = Facts {
        subject: table.subject.clone(),
        ci_status: Some(ci_status),
        ..Facts::default()
    };
    next(&table.state, &facts, &table.policy)
}

fn reviewed(rules: CiRules) -> Table {
    let mut table = Table::new(&["a"]);
    table.policy.ci = Some(rules);
    table.review("a", &[], &[]);
    table
}

fn record(table: &mut Table, check: &Check, passed: bool) {
    table.add(Entry::Check(CheckResult {
        check: check.clone(),
        exit_code: Some(i32::from(!passed)),
        command: "test".into(),
        for_coder: true,
        folder: None,
        output_tail: String::new(),
        error: None,
        parts: Vec::new(),
    }));
}

#[test]
fn the_item_of_a_check_outlasts_a_skip_and_goes_when_the_check_is_ignored() {
    let mut table = reviewed(rules());
    let check = Check::Ci("test".into());
    record(&mut table, &check, false);
    assert_eq!(
        due(&table, &[("test", Progress::Failed)]),
        [Action::Task(Task::Fix)]
    );
    assert_eq!(
        due(&table, &[("test", Progress::Running)]),
        [Action::Landing(LandingAction::AwaitCi)]
    );
    table.fix().review("a", &[], &[]);
    let not_run = [Action::Stop(Stop::CiNotRun(vec!["test".into()]))];
    assert_eq!(
        due(
            &table,
            &[("lint", Progress::Passed), ("test", Progress::Skipped)]
        ),
        not_run
    );
    assert_eq!(due(&table, &[("lint", Progress::Passed)]), not_run);
    table.policy.ci = Some(CiRules {
        ignored: vec!["test".into()],
        ..rules()
    });
    assert_eq!(
        due(&table, &[("lint", Progress::Passed)]),
        [Action::Landing(LandingAction::Waive(check.item()))]
    );
}

#[test]
fn a_stall_stops_only_a_run_that_needs_the_check() {
    let mut table = reviewed(CiRules {
        waits: false,
        merges: false,
        ..rules()
    });
    assert!(matches!(
        due(&table, &[("test", Progress::Aborted)])[..],
        [Action::Stop(Stop::Approved(_))]
    ));
    record(&mut table, &Check::Ci("test".into()), false);
    table.fix().review("a", &[], &[]);
    assert!(matches!(
        due(&table, &[("test", Progress::Aborted)])[..],
        [Action::Stop(Stop::CiStalled(_))]
    ));
}

/// Plays one invocation. Each commit's checks and conflicts are drawn at random, and the CI status
/// may be an older head's.
fn play(table: &mut Table, dice: &mut impl FnMut(usize) -> usize) -> Option<Sha> {
    let mut facts = Facts::default();
    let mut boards = HashMap::<Sha, CiStatus>::new();
    let progress = [
        Progress::Passed,
        Progress::Passed,
        Progress::Passed,
        Progress::Failed,
        Progress::Running,
        Progress::Queued(None),
        Progress::Aborted,
    ];
    for _ in 0..1_000 {
        let head = table.subject.head.clone();
        let mut stale = facts.ci_status.take();
        if stale.is_some() && dice(10) != 0 {
            stale = None;
        }
        if facts.subject != table.subject {
            let conflicts = Some(Vec::from_iter((dice(8) == 0).then(String::new)));
            facts = Facts {
                subject: table.subject.clone(),
                conflicts,
                rounds_run: facts.rounds_run + u32::from(!facts.tried.is_empty()),
                ..Facts::default()
            };
        }
        let ci_status = boards.entry(head.clone()).or_insert_with(|| CiStatus {
            head: head.clone(),
            required: vec!["a".into()],
            ..CiStatus::default()
        });
        if dice(3) == 0 {
            ci_status.jobs = ["a", "b"]
                .into_iter()
                .filter_map(|name| Some(job(name, *progress.get(dice(8))?)))
                .collect();
        }
        facts.ci_status = stale.or(Some(ci_status.clone()));
        let mut due = next(&table.state, &facts, &table.policy);
        let action = due.swap_remove(dice(due.len()));
        match &action {
            Action::Stop(_) => return None,
            Action::Landing(LandingAction::Merge(clearance)) => {
                let seen = facts.ci_status.as_ref().unwrap();
                assert!(
                    *clearance.head() == head
                        && seen.head == head
                        && facts.conflicts == Some(Vec::new())
                );
                assert!(
                    seen.jobs.iter().all(|job| job.progress == Progress::Passed)
                        && seen.jobs.iter().any(|job| job.name == "a")
                );
                if dice(3) == 0 {
                    return Some(head);
                }
                facts.refusals.push(Refusal {
                    reason: String::new(),
                    may_pass: true,
                });
            }
            Action::Landing(LandingAction::AwaitCi) => ci_status.waited += MINUTE,
            Action::Task(Task::Check(Check::Gate) | Task::RerunGate) => {
                record(table, &Check::Gate, dice(5) != 0)
            }
            Action::Task(Task::Check(check @ Check::Merge)) => {
                record(table, check, facts.conflicts == Some(Vec::new()))
            }
            Action::Task(Task::Check(check @ Check::Ci(name))) => record(
                table,
                check,
                facts
                    .ci_status
                    .iter()
                    .flat_map(|ci_status| &ci_status.jobs)
                    .any(|job| job.name == *name && job.progress == Progress::Passed),
            ),
            Action::Task(Task::Review(by)) => {
                let findings = Vec::from_iter(
                    (dice(5) == 0)
                        .then(|| Finding::from_text(Severity::High, &format!("bug {}", dice(4)))),
                );
                let rulings = table
                    .head_status()
                    .items_to_rule_on()
                    .iter()
                    .map(|item| {
                        (
                            item.id.clone(),
                            if dice(5) == 0 { Upheld } else { Resolved },
                        )
                    })
                    .collect();
                table.review_with(by.as_str(), findings, rulings, dice(15) != 0);
            }
            Action::Task(Task::Fix) => drop(table.fix()),
            other => panic!("{other:?}"),
        }
        if matches!(
            action,
            Action::Task(Task::Review(_))
                | Action::Task(Task::Check(Check::Gate))
                | Action::Task(Task::Fix)
        ) {
            facts.tried.push(action);
        }
        if dice(20) == 0 {
            table.push();
        }
    }
    panic!("the loop did not end");
}

#[test]
fn no_order_of_events_merges_an_unreviewed_commit() {
    let mut merges = 0;
    for seed in 0..1_500 {
        let mut table = Table::new(&["a", "b"]);
        let mut random = fastrand::Rng::with_seed(seed);
        table.policy = Policy {
            ci: Some(rules()),
            test_command: random.bool().then(|| "test".into()),
            ..table.policy
        };
        if let Some(merged) =
            (0..4).find_map(|_| play(&mut table, &mut |sides| random.usize(..sides)))
        {
            assert_eq!(merged, table.subject.head, "seed {seed}");
            table.records.retain(
                |record| !matches!(&record.entry, Entry::Check(result) if result.check != Check::Gate),
            );
            assert_earned(&table);
            merges += 1;
        }
    }
    assert!(merges > 300, "only {merges} merges were tried");
}
