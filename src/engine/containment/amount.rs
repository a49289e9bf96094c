//! A limit as people type it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// `4096`, `512M`, `1.5G`, `50%` or `max`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Amount {
    Exact(u64),
    Percent(f64),
    Unlimited,
}

impl Amount {
    /// This amount of `whole`. `None` means no limit, and a percentage of no limit is no limit.
    pub(super) fn of(self, whole: Option<u64>) -> Option<u64> {
        match self {
            Self::Exact(amount) => Some(amount),
            Self::Percent(percent) => whole.map(|whole| (whole as f64 * percent / 100.0) as u64),
            Self::Unlimited => None,
        }
    }
}

impl FromStr for Amount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let word = text.trim().to_lowercase();
        let (number, unit) = word.split_at(
            word.find(|c: char| !c.is_ascii_digit() && c != '.')
                .unwrap_or(word.len()),
        );
        let power = |unit: &str| {
            let prefix = unit
                .strip_suffix("ib")
                .filter(|prefix| !prefix.is_empty())
                .or(unit.strip_suffix('b'));
            ["", "k", "m", "g", "t"]
                .iter()
                .position(|known| *known == prefix.unwrap_or(unit))
        };
        let amount = match (number.parse::<f64>(), unit.trim()) {
            (_, "max" | "infinity") if number.is_empty() => Some(Self::Unlimited),
            (Ok(percent), "%") => (percent <= 100.0).then_some(Self::Percent(percent)),
            (Ok(number), unit) => power(unit)
                .map(|power| number * 1024_f64.powi(power as i32))
                .filter(|amount| *amount < i64::MAX as f64)
                .map(|amount| Self::Exact(amount as u64)),
            (Err(_), _) => None,
        };
        amount.ok_or_else(|| format!("`{text}` is not a limit; write 4096, 512M, 1.5G, 50% or max"))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(amount) => write!(formatter, "{amount}"),
            Self::Percent(percent) => write!(formatter, "{percent}%"),
            Self::Unlimited => formatter.write_str("max"),
        }
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        value
            .as_str()
            .map_or_else(|| value.to_string().parse(), str::parse)
            .map_err(serde::de::Error::custom)
    }
}

/// A number of bytes, for people.
pub fn bytes(count: u64) -> String {
    match count {
        0 => "0".into(),
        1..0x10_0000 => format!("{} KiB", count.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{} MiB", count >> 20),
        _ => format!("{:.1} GiB", count as f64 / f64::from(1 << 30)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_parse_and_survive_a_round_trip() {
        for (text, amount) in [
            ("4096", Amount::Exact(4096)),
            ("512M", Amount::Exact(512 << 20)),
            ("1.5 GiB", Amount::Exact(3 << 29)),
            ("2gb", Amount::Exact(2 << 30)),
            ("12.5%", Amount::Percent(12.5)),
            ("max", Amount::Unlimited),
        ] {
            assert_eq!(text.parse(), Ok(amount));
            assert_eq!(amount.to_string().parse(), Ok(amount));
        }
        for text in [
            "",
            "lots",
            "-1",
            "101%",
            "5X",
            "5ib",
            "1max",
            "99999999999T",
        ] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }
}
