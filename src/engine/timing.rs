//! The time limit that a test command's past runs suggest, and the time that a turn needs for it.

use std::time::Duration;

use super::CheckStatus;

/// The limit to advise, from runs in the order in which they happened. A failure says nothing, since
/// it may have ended early.
pub fn advised_timeout(runs: &[(CheckStatus, Duration)], ceiling: Duration) -> Option<Duration> {
    let seconds = |runs: &[(CheckStatus, Duration)], wanted| -> Vec<f64> {
        runs.iter()
            .filter(|(status, _)| *status == wanted)
            .map(|(_, time)| time.as_secs_f64())
            .collect()
    };
    let mut passes = seconds(runs, CheckStatus::Passed);
    let after_last_pass = passes.last().map(|last| last + 60.0);
    passes.sort_by(f64::total_cmp);
    let p95 = (passes.len() * 95)
        .div_ceil(100)
        .checked_sub(1)
        .map(|rank| passes[rank] * 1.25);
    let since_last_pass = runs
        .rsplit(|(status, _)| *status == CheckStatus::Passed)
        .next()
        .unwrap_or_default();
    let after_timeouts = seconds(since_last_pass, CheckStatus::TimedOut)
        .into_iter()
        .map(|limit| (limit * 1.5).max(limit + 300.0));
    let needed = after_timeouts
        .chain(after_last_pass)
        .chain(p95)
        .reduce(f64::max)?;
    Some(Duration::from_secs(((needed / 60.0).ceil() * 60.0) as u64).min(ceiling))
}

/// The shortest turn in which a coder can run tests up to this limit, and still act on the result.
pub fn turn_needed_for(test_timeout: Duration) -> Duration {
    test_timeout + (test_timeout / 5).max(Duration::from_secs(300))
}

#[cfg(test)]
mod tests {
    use super::CheckStatus::{Failed, Passed, TimedOut};
    use super::*;

    #[test]
    fn advice_follows_passes_and_the_timeouts_since() {
        let cases: [(&[(CheckStatus, u64)], _); 7] = [
            (&[], None),
            (&[(Failed, 900)], None),
            (&[(Passed, 401), (Passed, 410), (Passed, 420)], Some(540)),
            (&[(Passed, 2)], Some(120)),
            (&[(Passed, 2), (TimedOut, 120), (Failed, 1)], Some(420)),
            (&[(TimedOut, 900), (Passed, 30)], Some(120)),
            (&[(TimedOut, 1500)], Some(1800)),
        ];
        for (runs, advised) in cases {
            let runs: Vec<_> = runs
                .iter()
                .map(|(status, time)| (*status, Duration::from_secs(*time)))
                .collect();
            assert_eq!(
                advised_timeout(&runs, Duration::from_secs(1800)),
                advised.map(Duration::from_secs),
                "{runs:?}"
            );
        }
    }
}
