//! The rules, played through with a driver that does no I/O.

mod any_agents;
mod items;
mod landing;

use Disposition::{Resolved, Upheld};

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
