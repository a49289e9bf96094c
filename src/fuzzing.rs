//! What the targets in `fuzz/` call. The tests compile it too, so that it keeps up with the parsers.

use std::hint::black_box;

use crate::engine::{Disposition, HeadStatus, ItemId, Policy};
use crate::github::{Comment, CommentId};
use crate::ledger;
use crate::ledger::sidecar::Sidecars;
use crate::ledger::{Flow, Trust, marker};
use crate::seat::reply::{Asked, Followup, Reply, ReviewReply};
use crate::text::{Secrets, inert_block, inert_line};

/// Any comment can be read, and any text can be posted without carrying or hiding a marker.
pub fn markers(text: &str) {
    fold(text.split('\0').map(Into::into));
    for inert in [
        inert_block(text, ""),
        format!("- {}\n{}", inert_line(text), inert_block(text, "  ")),
    ] {
        let body = format!(
            "Verdict\n\n{inert}\n\n{}\n",
            marker::write(marker::META, "ours")
        );
        let found = marker::markers(&body);
        assert!(
            matches!(&found[..], [only] if only.payload == "ours" && !only.quoted),
            "{body}"
        );
    }
}

/// Each line is the JSON of a sidecar, and the last that of a record, so that the fuzzer need not
/// find its way through base64.
pub fn sidecars(text: &str) {
    use base64::Engine;
    let encode = |line: &str| base64::engine::general_purpose::URL_SAFE.encode(line);
    let mut sidecars = Sidecars::default();
    text.lines().for_each(|line| sidecars.add(line));
    let name = |line: &str| {
        if line.contains("\"flow\"") {
            marker::META
        } else {
            marker::SIDECAR
        }
    };
    fold(
        text.lines()
            .map(|line| marker::write(name(line), &encode(line))),
    );
}

/// No reply crashes a parser, and none closes an item without the word for it.
pub fn replies(text: &str) {
    let open = [ItemId::numbered(1), ItemId::gate()];
    if let Ok(reply) = ReviewReply::parse(text, Asked::about(&open, &Secrets::default())) {
        let closes = reply
            .rulings
            .iter()
            .any(|ruling| ruling.disposition == Disposition::Resolved);
        assert!(
            !closes
                || text.to_lowercase().contains("resolved")
                || text.contains(|c: char| c == '\\' || c.is_control() || !c.is_ascii())
        );
        black_box(reply.check_against(text)).ok();
    }
    if let Ok(reply) = Followup::parse(text, Asked::about(&open, &Secrets::default())) {
        assert_eq!(reply.answers.len(), open.len());
        black_box(reply.check_against(text)).ok();
    }
}

fn fold(bodies: impl Iterator<Item = String>) {
    let comment = |(id, body)| Comment {
        id: CommentId(id),
        url: String::new(),
        author: Some("me".into()),
        edited_by_another: false,
        created_at: String::new(),
        body,
        ..Comment::default()
    };
    let comments: Vec<Comment> = (0..).zip(bodies).map(comment).collect();
    let state = ledger::read_comments(
        &comments,
        Flow::Pr,
        &Trust {
            viewer: "me".into(),
            ..Trust::default()
        },
    )
    .state();
    let policy = Policy {
        reviewers: state.recorded_policy().reviewers,
        max_rounds: 3,
        verify_findings: true,
        ..Policy::default()
    };
    for round in &state.rounds {
        let facts = crate::engine::Facts {
            subject: round.subject.clone(),
            ..Default::default()
        };
        assert!(!crate::engine::next(&state, &facts, &policy).is_empty());
        assert!(
            state.damage.is_empty()
                || HeadStatus::new(&state, &round.subject, &policy)
                    .approval()
                    .is_none()
        );
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    fn run_over_seeds(name: &str, target: fn(&str)) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("fuzz/seeds")
            .join(name);
        let seeds = crate::store::entries(&folder);
        assert!(!seeds.is_empty(), "{} has no seeds", folder.display());
        for seed in seeds {
            println!("{}", seed.display());
            target(&std::fs::read_to_string(seed).unwrap());
        }
    }

    #[test]
    fn each_target_passes_its_seeds() {
        run_over_seeds("markers", super::markers);
        run_over_seeds("sidecars", super::sidecars);
        run_over_seeds("replies", super::replies);
    }
}
