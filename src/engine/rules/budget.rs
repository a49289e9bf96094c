//! What a whole run may spend.

use crate::engine::records::usage::{Usage, dollars};
use crate::text::pattern;

#[derive(Debug, Clone, Copy, Default)]
pub struct Budget {
    pub calls: Option<u64>,
    pub tokens: Option<u64>,
    pub cost_micros: Option<u64>,
    /// A limit on the sum of all agents' time.
    pub seconds: Option<u64>,
}

impl Budget {
    /// The limit that allows no further call, in words. Only past usage counts, since a call's
    /// usage is not known in advance.
    pub fn reached(&self, spent: &Usage) -> Option<String> {
        let is_reached = |limit: Option<u64>, used: u64| {
            limit
                .filter(|limit| used >= *limit)
                .map(|limit| (used, limit))
        };
        let about = if spent.estimated { "about " } else { "" };
        let calls = is_reached(self.calls, spent.calls)
            .map(|(used, limit)| format!("{used} of {limit} calls (--max-calls)"));
        let tokens = is_reached(self.tokens, spent.total_tokens())
            .map(|(used, limit)| format!("{about}{used} of {limit} tokens (--max-tokens)"));
        let cost = is_reached(self.cost_micros, spent.cost_micros.unwrap_or(0));
        let cost = cost.map(|(used, limit)| {
            format!(
                "${:.2} of ${:.2} (--max-cost)",
                dollars(used),
                dollars(limit)
            )
        });
        let time = is_reached(self.seconds, spent.seconds)
            .map(|(used, limit)| format!("{used} s of {limit} s (--max-time)"));
        calls.or(tokens).or(cost).or(time)
    }

    /// From what [`Self::reached`] said: the limit's flag, and twice what is spent.
    pub fn raised(reached: &str) -> Option<(String, String)> {
        let found = pattern!(r"([0-9][0-9.]*).*\((--max-[a-z]+)\)").captures(reached)?;
        let spent: f64 = found[1].parse().ok()?;
        let limit = if spent > 0.0 { 2.0 * spent } else { 1.0 };
        Some((found[2].to_owned(), limit.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_raised_limit_is_twice_what_is_spent() {
        for (reached, flag, limit) in [
            ("2 of 2 calls (--max-calls)", "--max-calls", "4"),
            ("0 of 0 calls (--max-calls)", "--max-calls", "1"),
            (
                "about 150 of 100 tokens (--max-tokens)",
                "--max-tokens",
                "300",
            ),
            ("$1.25 of $1.00 (--max-cost)", "--max-cost", "2.5"),
        ] {
            assert_eq!(Budget::raised(reached), Some((flag.into(), limit.into())));
        }
    }

    #[test]
    fn each_limit_is_reached_by_its_own_measure() {
        let spent = Usage {
            calls: 2,
            input_tokens: 90,
            output_tokens: 10,
            cost_micros: Some(1_500_000),
            estimated: true,
            seconds: 60,
            ..Usage::default()
        };
        let none = Budget::default();
        for (budget, words) in [
            (
                Budget {
                    calls: Some(3),
                    tokens: Some(101),
                    cost_micros: Some(1_500_001),
                    seconds: Some(61),
                },
                None,
            ),
            (
                Budget {
                    calls: Some(2),
                    ..none
                },
                Some("2 of 2 calls (--max-calls)"),
            ),
            (
                Budget {
                    tokens: Some(100),
                    ..none
                },
                Some("about 100 of 100 tokens (--max-tokens)"),
            ),
            (
                Budget {
                    cost_micros: Some(1_000_000),
                    ..none
                },
                Some("$1.50 of $1.00 (--max-cost)"),
            ),
            (
                Budget {
                    seconds: Some(30),
                    ..none
                },
                Some("60 s of 30 s (--max-time)"),
            ),
        ] {
            assert_eq!(budget.reached(&spent).as_deref(), words);
        }
    }
}
