//! The division of a plan into child issues, and the order in which they are worked.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Automation {
    #[default]
    AgentPr,
    HumanAction,
    ManualClose,
}

/// A part that a plan names for a pull request of its own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanStage {
    pub title: String,
    #[serde(default)]
    pub summary: String,
}

/// These nine keys are hashed into a child's identity.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Phase {
    pub title: String,
    pub scope: String,
    pub non_goals: String,
    pub dependency_notes: String,
    pub rollout_risk: String,
    pub validation: String,
    pub parent_context: String,
    pub automation: Automation,
    /// The titles of earlier phases.
    pub depends_on: Vec<String>,
}

impl Phase {
    /// A plan's stages state no dependencies, so each phase waits for the one before it.
    pub fn in_sequence(stages: &[PlanStage]) -> Vec<Self> {
        let phase = |(place, stage): (usize, &PlanStage)| Self {
            title: stage.title.clone(),
            scope: stage.summary.clone(),
            depends_on: stages[..place]
                .last()
                .map(|before| before.title.clone())
                .into_iter()
                .collect(),
            ..Self::default()
        };
        stages.iter().enumerate().map(phase).collect()
    }

    fn is_called(&self, title: &str) -> bool {
        self.title.trim().to_lowercase() == title.trim().to_lowercase()
    }

    /// The indexes of the phases that this phase waits for.
    pub fn dependencies(&self, all: &[Self]) -> Vec<usize> {
        self.depends_on
            .iter()
            .filter_map(|title| all.iter().position(|other| other.is_called(title)))
            .collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Defect {
    #[error("it has no phases")]
    Empty,
    #[error("it has {count} phases, and the limit is {limit}")]
    TooMany { count: usize, limit: usize },
    #[error("phase {0} has no title or no scope")]
    Blank(usize),
    #[error("two phases are called \"{0}\"")]
    Twins(String),
    #[error("\"{phase}\" depends on \"{needed}\", which is not an earlier phase")]
    Unmet { phase: String, needed: String },
}

pub fn check(phases: &[Phase], limit: usize) -> Result<(), Defect> {
    match phases.len() {
        0 => return Err(Defect::Empty),
        count if count > limit => return Err(Defect::TooMany { count, limit }),
        _ => {}
    }
    for (place, phase) in phases.iter().enumerate() {
        let is_earlier = |title: &str| {
            phases[..place]
                .iter()
                .any(|earlier| earlier.is_called(title))
        };
        if phase.title.trim().is_empty() || phase.scope.trim().is_empty() {
            return Err(Defect::Blank(place + 1));
        } else if is_earlier(&phase.title) {
            return Err(Defect::Twins(phase.title.clone()));
        } else if let Some(needed) = phase.depends_on.iter().find(|title| !is_earlier(title)) {
            return Err(Defect::Unmet {
                phase: phase.title.clone(),
                needed: needed.clone(),
            });
        }
    }
    Ok(())
}

/// The index of the first open phase whose dependencies are closed. `None` once all phases are
/// closed.
pub fn next(phases: &[Phase], closed: &[bool]) -> Option<usize> {
    let is_closed = |place: usize| closed.get(place) == Some(&true);
    (0..phases.len()).find(|&place| {
        !is_closed(place)
            && phases[place]
                .dependencies(phases)
                .into_iter()
                .all(is_closed)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phases(shapes: &[(&str, &[&str])]) -> Vec<Phase> {
        let phase = |(title, needs): &(&str, &[&str])| Phase {
            title: (*title).into(),
            scope: "x".into(),
            depends_on: needs.iter().map(|title| (*title).into()).collect(),
            ..Phase::default()
        };
        shapes.iter().map(phase).collect()
    }

    #[test]
    fn every_title_and_dependency_is_checked() {
        let unmet = |needed: &str| {
            Err(Defect::Unmet {
                phase: "a".into(),
                needed: needed.into(),
            })
        };
        assert_eq!(check(&phases(&[("a", &[]), ("b", &["A "])]), 2), Ok(()));
        assert_eq!(check(&[], 2), Err(Defect::Empty));
        assert_eq!(
            check(&phases(&[("a", &[]), ("b", &[])]), 1),
            Err(Defect::TooMany { count: 2, limit: 1 })
        );
        assert_eq!(
            check(&phases(&[("a", &[]), (" ", &[])]), 2),
            Err(Defect::Blank(2))
        );
        assert_eq!(
            check(&phases(&[("a", &[]), ("A", &[])]), 2),
            Err(Defect::Twins("A".into()))
        );
        assert_eq!(check(&phases(&[("a", &["b"]), ("b", &[])]), 2), unmet("b"));
        assert_eq!(check(&phases(&[("a", &["a"])]), 2), unmet("a"));
    }

    #[test]
    fn a_phase_waits_for_its_dependencies() {
        let all = phases(&[("a", &[]), ("b", &["a"]), ("c", &[])]);
        assert_eq!(next(&all, &[false, false, false]), Some(0));
        assert_eq!(next(&all, &[true, false, false]), Some(1));
        assert_eq!(next(&all, &[true, true, false]), Some(2));
        assert_eq!(next(&all, &[true, true, true]), None);
    }
}
