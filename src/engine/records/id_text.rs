//! The texts that are hashed into record ids.
//!
//! Stored ledgers hold those ids, and a rerun must arrive at the same ones to see that a record is
//! written already. So these bytes never change, whatever the types are called.

use crate::engine::{Cause, Check, CheckResult, Fault};

pub fn of_fault(fault: &Fault) -> String {
    let cause = match fault.cause {
        Cause::Quota => "Quota",
        Cause::Transient => "Transient",
        Cause::Auth => "Auth",
        Cause::Billing => "Billing",
        Cause::BadModel => "BadModel",
        Cause::PromptTooLong => "PromptTooLong",
        Cause::Timeout => "Timeout",
        Cause::ResourceExhausted => "ResourceExhausted",
        Cause::Empty => "Empty",
        Cause::Malformed => "Malformed",
        Cause::NoProgress => "NoProgress",
        Cause::Rejected => "Rejected",
        Cause::Pending => "Pending",
        Cause::Budget => "Budget",
        Cause::Other => "Other",
    };
    let resume_at = optional(fault.resume_at.map(|time| time.to_string()));
    format!("{cause} {resume_at}")
}

/// Leaves out the command's output, so that a rerun with the same outcome has the same text.
pub fn of_check_result(result: &CheckResult) -> String {
    let check = match &result.check {
        Check::Gate => "Gate".to_owned(),
        Check::Repro(item) => format!("Repro(ItemId({}))", quoted(item.as_str())),
        Check::Ci(name) => format!("Ci({})", quoted(name)),
        Check::Merge => "Merge".to_owned(),
    };
    let folder = optional(
        result
            .folder
            .as_ref()
            .map(|folder| quoted(&folder.to_string_lossy())),
    );
    let outcome = if result.failed() {
        result.summary()
    } else {
        result.outcome().to_owned()
    };
    format!(
        "{check} {} {folder} {outcome} {}",
        result.command, result.for_coder
    )
}

/// `turn` is the number of a flow's round, and of the attempt at it.
pub fn of_flow_turn(turn: Option<(u32, u32)>) -> String {
    optional(turn.map(|(round, attempt)| format!("({round}, {attempt})")))
}

fn optional(text: Option<String>) -> String {
    match text {
        Some(text) => format!("Some({text})"),
        None => "None".to_owned(),
    }
}

fn quoted(text: &str) -> String {
    format!("{text:?}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::ItemId;

    #[test]
    fn the_texts_are_those_of_stored_ledgers() {
        let quota = Fault {
            resume_at: "2026-01-02T03:04:05Z".parse().ok(),
            ..Fault::new(Cause::Quota, "Wait.")
        };
        assert_eq!(of_fault(&quota), "Quota Some(2026-01-02T03:04:05Z)");
        assert_eq!(
            of_fault(&Fault::new(Cause::NoProgress, "")),
            "NoProgress None"
        );

        let repro = CheckResult {
            check: Check::Repro(ItemId::numbered(1)),
            command: "make test".into(),
            folder: Some("api".into()),
            exit_code: Some(0),
            output_tail: "ok".into(),
            error: None,
            for_coder: true,
            parts: Vec::new(),
        };
        assert_eq!(
            of_check_result(&repro),
            r#"Repro(ItemId("item-1")) make test Some("api") passed true"#
        );
        assert_eq!(of_flow_turn(Some((2, 1))), "Some((2, 1))");
    }
}
