use super::*;

fn doubt(text: &str) -> Option<Doubt> {
    doubt_in(text).map(|doubtful| doubtful.doubt)
}

#[test]
fn lead_ins_assents_and_logs_raise_no_doubt() {
    for text in [
        "No bugs found, and nothing blocking.",
        "I've carefully reviewed the diff and didn't find any issues. Here is my review:",
        "The change adds a small helper. It looks correct; no security issues or regressions.",
        "The bug is fixed, and item-1 is resolved.\nLet me know if you need anything else.",
        "## Review\n\nVerdict: approved ✅",
        "checking src/errors.py\nchecking for bugs\n2 files checked",
        "[12:30:01] INFO workspace is /tmp/x\nruff 0.4.1\nAll checks passed!\n0 errors, 2 warnings",
        "$ pytest -q\ntests/test_calc.py ...   [100%]\n=== 3 passed, 1 skipped, 0 failed in 0.1s ===",
        r#"{"level":"info","msg":"linting","errors":0}"#,
        "warning: no config file found, using defaults",
        "Success: no issues found in 3 source files",
        "test result: ok. 12 passed; 0 failed; 0 ignored; 0 measured",
        "> app@1.0.0 lint\n> eslint .\nadded 120 packages in 3s\nfound 0 vulnerabilities",
        "Running with --fail-fast\nok  \texample.com/pay\t0.012s\ntests/a.py::test_fails_on_empty PASSED",
        "Your code has been rated at 10.00/10\nAll done! ✨\n1 file would be left unchanged.",
        "Now I have enough context. Everything checks out. The change is small but correct.",
        "Looks fine. I could not run the tests in this sandbox.",
        "I reviewed the new parser. I found nothing to report.",
    ] {
        assert_eq!(doubt_in(text), None, "{text}");
    }
}

#[test]
fn an_objection_is_found_whatever_stands_around_it() {
    for text in [
        "I found a critical bug. Do not merge.",
        "No bugs in the tests, but add() subtracts.",
        "No style issues and a critical bug.",
        "Looks good once the sign is changed.",
        "The sum isn't correct.",
        "checking calc.py\ncalc.py:2: add() subtracts",
        "checking calc.py\nFound 1 error.",
        "[info] 2 tests failed",
        "I could not open calc.py.",
        "I only read the first half.",
        "Verdict: NACK",
        "verdict: needs_work",
        "The total is far from correct.",
    ] {
        assert_eq!(doubt(text), Some(Doubt::Objection), "{text}");
    }
}

#[test]
fn what_is_not_recognised_is_in_doubt() {
    for text in [
        "add() subtracts.",
        "I reviewed the change. add(1, 2) gives -1.",
        "Here is my review: add() subtracts",
        "1. The sign is the other way round",
        "Checked calc.py. It subtracts.",
        "WARNING: add() subtracts",
        "I reviewed the diff and total() forgets the first item.",
        "The code does well on style, yet undercharges.",
        "The change adds an off-by-one.",
        "Using items[1:] means the first item is not charged",
        "[INFO] hardcoded AWS secret in src/pay.py",
        "result: -1",
        r#"{"verdict": "approved", "remarks": ["add() subtracts"]}"#,
        "Die Funktion subtrahiert.",
        "这个函数有错误",
    ] {
        assert_eq!(doubt(text), Some(Doubt::Unrecognised), "{text}");
    }
}

#[test]
fn a_description_may_name_a_bug_but_not_refuse_or_claim_one() {
    for text in [
        "Do not merge this.",
        "I could not read the diff.",
        "There is a critical bug in add().",
        "The sum is wrong.",
        "Not approved - total() drops the first item",
        "SQL injection in total().",
        "I only reviewed the first half of the diff.",
        "Review failed: rate limit exceeded.",
        "This pull request introduces a SQL injection vulnerability in `total()`.",
        "This change breaks every caller of total().",
        "- One logic bug: total() drops the first item",
        "| P0 | The query is built from input |",
        "2 issues from previous reviews remain unresolved.",
    ] {
        assert!(refusal_in(text).or(defect_in(text)).is_some(), "{text}");
    }
    for text in [
        "Fixes a critical bug in add().",
        "No code changes needed.",
        "I could not find any issues.",
        "Covers the case where the password is wrong.",
        "Implements the changes requested in the issue.",
        "Nothing that must be fixed.",
        "Adds a guard so drafts cannot be merged.",
        "Returns 400 for requests that are incorrect.",
        "It has a regression test.",
        "The bug in add() is fixed.",
    ] {
        assert_eq!((refusal_in(text), defect_in(text)), (None, None), "{text}");
    }
}
