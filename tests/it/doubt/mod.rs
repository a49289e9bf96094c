//! Doubt never approves. Each case has an innocent twin, which must still pass.

mod bots;
mod coverage;
mod findings;
mod landing;
mod replies;

use crate::support::*;

const CALLER: (&str, &str) = (
    "tests/test_calc.py",
    "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
);

#[expect(
    clippy::unwrap_used,
    reason = "a broken fixture should fail its test on the spot"
)]
fn rows(json_lines: &str) -> Vec<Value> {
    json_lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}
