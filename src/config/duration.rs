//! Durations as people type them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Longer durations would overflow a timer, and mean "never" just as well.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

/// `900`, `90s`, `1h30m` or `2d`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Seconds(pub Duration);

impl Seconds {
    pub const fn whole(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    /// For limits, where 0 means none.
    pub fn as_limit(self) -> Duration {
        if self.0.is_zero() { LONGEST } else { self.0 }
    }
}

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span = || {
            text.trim()
                .parse::<Span>()
                .ok()?
                .to_duration(SpanRelativeTo::days_are_24_hours())
                .ok()?
                .try_into()
                .ok()
        };
        let duration = text.trim().parse().map_or_else(
            |_| span(),
            |seconds| Duration::try_from_secs_f64(seconds).ok(),
        );
        duration
            .map(|duration| Self(duration.min(LONGEST)))
            .ok_or_else(|| format!("`{text}` is not a duration; write 900, 90s, 1h30m or 2d"))
    }
}

/// Uses the largest unit that divides the duration.
impl fmt::Display for Seconds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs_f64();
        let fits = |(size, _): &(f64, char)| seconds >= *size && seconds % size == 0.0;
        let (size, unit) = [(3600.0, 'h'), (60.0, 'm')]
            .into_iter()
            .find(fits)
            .unwrap_or((1.0, 's'));
        write!(formatter, "{}{unit}", seconds / size)
    }
}

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{}s", self.0.as_secs_f64()))
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        value
            .as_str()
            .map_or_else(|| value.to_string().parse(), str::parse)
            .map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_parse_and_survive_a_round_trip() {
        for (text, seconds) in [
            ("900", 900.0),
            ("0.25", 0.25),
            ("90s", 90.0),
            ("1h30m", 5400.0),
            ("2d", 172_800.0),
        ] {
            let parsed: Seconds = text.parse().unwrap();
            assert_eq!(parsed.0.as_secs_f64(), seconds);
            assert_eq!(parsed.to_string().parse(), Ok(parsed));
            assert_eq!(
                serde_json::from_value::<Seconds>(serde_json::json!(parsed)).unwrap(),
                parsed
            );
        }
        assert!(
            ["soon", "-5", "", "nan"]
                .iter()
                .all(|text| text.parse::<Seconds>().is_err())
        );
    }
}
