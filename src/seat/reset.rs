//! Reads the time at which a quota resets from a vendor's banner.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use crate::text::pattern;

const MONTHS: [&str; 12] = [
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
];

/// The reset time that a usage-limit banner names, if that is still to come.
pub fn reset_of(banner: &str) -> Option<Timestamp> {
    reset_time(banner, &ZonedDateTime::now()).filter(|time| *time > Timestamp::now())
}

/// A time with no zone is in that of `now`.
pub(super) fn reset_time(banner: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    epoch(banner)
        // A log's own timestamps are in the past.
        .or_else(|| utc_date(banner).filter(|time| *time > now.timestamp()))
        .or_else(|| wall_clock(banner, now))
        .or_else(|| delay(banner, now.timestamp()))
}

fn epoch(banner: &str) -> Option<Timestamp> {
    let found = pattern!(r"\|([0-9]{10})").captures(banner)?;
    Timestamp::from_second(found[1].parse().ok()?).ok()
}

fn utc_date(banner: &str) -> Option<Timestamp> {
    let found = pattern!(
        r"([0-9]{4}-[0-9]{2}-[0-9]{2})(?:T| at )([0-9:]{5,8})[.0-9]*(Z| UTC|[+-][0-9]{2}:[0-9]{2})"
    )
    .captures(banner)?;
    format!(
        "{}T{}{}",
        &found[1],
        &found[2],
        found[3].replace(" UTC", "Z")
    )
    .parse()
    .ok()
}

fn delay(banner: &str, now: Timestamp) -> Option<Timestamp> {
    let found =
        pattern!(r"(?i-u:(?:resets?|again|retry) (?:in|after) ((?:\d[\d.]* ?[a-z]+,? ?)+))")
            .captures(banner)?;
    let span = found[1]
        .trim_end_matches([',', ' '])
        .to_lowercase()
        .parse::<crate::config::Seconds>()
        .ok()?;
    now.checked_add(SignedDuration::try_from(span.0).ok()?).ok()
}

fn wall_clock(banner: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let found = pattern!(concat!(
        r"(?i-u:(?:resets|again)(?: at| on)? (?:(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})(?:st|nd|rd|th)?,?(?: (?<year>\d{4}),?)?(?: at)? )?",
        r"(?<hour>\d{1,2})(?::(?<minute>\d{2}))? ?(?<half>[ap])m(?: \((?<zone>[\w/+-]+)\))?)",
    ))
    .captures(banner)?;
    let number = |name: &str| {
        found
            .name(name)
            .and_then(|digits| digits.as_str().parse::<i16>().ok())
    };
    let zone = found
        .name("zone")
        .and_then(|name| TimeZone::get(name.as_str()).ok())
        .unwrap_or_else(|| now.time_zone().clone());
    let today = now.with_time_zone(zone.clone()).date();
    let mut hour = number("hour")? % 12;
    if found["half"].eq_ignore_ascii_case("p") {
        hour += 12;
    }
    let time = Time::new(hour as i8, number("minute").unwrap_or(0) as i8, 0, 0).ok()?;
    let dates = match found.name("month") {
        Some(name) => {
            let index = MONTHS
                .iter()
                .position(|month| name.as_str().eq_ignore_ascii_case(month))?;
            let month = index as i8 + 1;
            let years = number("year").map_or([today.year(), today.year() + 1], |year| [year; 2]);
            years.map(|year| Date::new(year, month, number("day")? as i8).ok())
        }
        None => [Some(today), today.tomorrow().ok()],
    };
    // Banners leave the seconds out, so the named minute may have begun already.
    let earliest = now.timestamp() - SignedDuration::from_mins(1);
    let times = dates.into_iter().flatten().filter_map(|date| {
        zone.to_ambiguous_timestamp(DateTime::from_parts(date, time))
            .later()
            .ok()
    });
    times.clone().find(|time| *time > earliest).or(times.max())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_vendors_banner_gives_its_time() {
        let now = "2026-12-25T08:07:00Z"
            .parse::<Timestamp>()
            .unwrap()
            .to_zoned_datetime(TimeZone::fixed(jiff::tz::offset(1)));
        for (banner, expected) in [
            ("or try again at 10:07 AM.", "2026-12-25T09:07:00Z"),
            ("try again at 12:30 AM", "2026-12-25T23:30:00Z"),
            (
                "try again at Dec 28th, 2026 5:23 PM.",
                "2026-12-28T16:23:00Z",
            ),
            ("5-hour limit · resets 9:10am (UTC)", "2026-12-25T09:10:00Z"),
            (
                "weekly limit · resets Jan 2, 5pm (UTC)",
                "2027-01-02T17:00:00Z",
            ),
            (
                "Claude AI usage limit reached|1798189810",
                "2026-12-25T09:10:10Z",
            ),
            (
                "You will regain access on 2027-01-01 at 00:00 UTC",
                "2027-01-01T00:00:00Z",
            ),
            (
                "Your quota will reset after 8h44m7s.",
                "2026-12-25T16:51:07Z",
            ),
            (
                "Individual quota reached. Resets in 4h53m54s.",
                "2026-12-25T13:00:54Z",
            ),
            ("Resets in 2h26m13s. AGY_ERROR: {}", "2026-12-25T10:33:13Z"),
            (
                "2026-12-25T08:06:59.120Z ERROR try again in 2h. Visit the site",
                "2026-12-25T10:07:00Z",
            ),
            ("try again in 1h 2m", "2026-12-25T09:09:00Z"),
        ] {
            assert_eq!(
                reset_time(banner, &now)
                    .map(|time| time.to_string())
                    .as_deref(),
                Some(expected),
                "{banner}"
            );
        }
        assert_eq!(
            reset_time("You have exhausted your daily quota on this model.", &now),
            None
        );
    }

    #[test]
    fn a_local_time_is_read_across_midnight_and_clock_changes() {
        let new_york = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        for (now, banner, expected) in [
            (
                "2026-07-01T03:50:00Z",
                "try again at 12:10 AM.",
                "2026-07-01T04:10:00Z",
            ),
            (
                "2026-07-01T04:10:30Z",
                "try again at 12:10 AM.",
                "2026-07-01T04:10:00Z",
            ),
            ("2026-03-08T04:00:00Z", "resets 4am", "2026-03-08T08:00:00Z"),
            // An hour that is skipped, and one that comes twice: never too early.
            (
                "2026-03-08T04:00:00Z",
                "resets 2:30am",
                "2026-03-08T07:30:00Z",
            ),
            (
                "2026-11-01T03:00:00Z",
                "resets 1:30am",
                "2026-11-01T06:30:00Z",
            ),
            (
                "2026-11-01T03:00:00Z",
                "Resets in 5h",
                "2026-11-01T08:00:00Z",
            ),
            (
                "2026-12-31T23:00:00Z",
                "resets Jan 1, 9am",
                "2027-01-01T14:00:00Z",
            ),
            (
                "2026-12-25T23:00:00Z",
                "resets 3pm (America/Bogota)",
                "2026-12-26T20:00:00Z",
            ),
        ] {
            let now = now
                .parse::<Timestamp>()
                .unwrap()
                .to_zoned_datetime(new_york.clone());
            assert_eq!(
                reset_time(banner, &now)
                    .map(|time| time.to_string())
                    .as_deref(),
                Some(expected),
                "{banner}"
            );
        }
    }
}
