//! The review bots: those that are built in, and what `[bots.NAME]` adds.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use regex::RegexBuilder;

use super::{BotSettings, JudgeMode, SeatSpec, Settings};
use crate::engine::SeatName;
use crate::engine::bots::{Bot, Filter, Trigger};
use crate::error::usage;
use crate::text::{closest, list, one_line};

const APP: &str = "[bot]";

impl BotSettings {
    fn over(self, base: Self) -> Self {
        // A trigger of the user's own replaces the built-in way to ask the bot, whichever that is.
        let base_reviewer = if self.trigger.is_some() {
            None
        } else {
            base.request_reviewer
        };
        Self {
            logins: if self.logins.is_empty() {
                base.logins
            } else {
                self.logins
            },
            vendor: self.vendor.or(base.vendor),
            request_reviewer: self.request_reviewer.or(base_reviewer),
            trigger: self.trigger.or(base.trigger),
            severity: self.severity.or(base.severity),
            levels: self.levels,
            clean: self.clean.or(base.clean),
            quota: self.quota.or(base.quota),
            busy: self.busy.or(base.busy),
            failed: self.failed.or(base.failed),
            summary: self.summary.or(base.summary),
            objection: self.objection.or(base.objection),
            ignore: self.ignore.or(base.ignore),
            skip_sections: self.skip_sections.or(base.skip_sections),
            remark_sections: self.remark_sections.or(base.remark_sections),
            thumbs_up: self.thumbs_up.or(base.thumbs_up),
        }
    }

    pub fn compile(&self, name: &str) -> Result<Bot> {
        if self.logins.is_empty() {
            return Err(usage(
                format!("[bots.{name}] has no `logins`"),
                "name its account, as in [\"acme-review[bot]\"]",
            ));
        }
        let pattern = |key: &str, source: &Option<String>| {
            let source = source.as_deref().filter(|source| !source.is_empty());
            source
                .map(|source| RegexBuilder::new(source).case_insensitive(true).build())
                .transpose()
                .map_err(|error| {
                    let message = format!(
                        "`{key}` of [bots.{name}] is not a pattern: {}",
                        one_line(&error.to_string())
                    );
                    usage(
                        message,
                        "correct it; it is a regular expression, so write \\[ for a bracket",
                    )
                })
        };
        let severity = pattern("severity", &self.severity)?;
        if severity
            .as_ref()
            .is_some_and(|pattern| pattern.captures_len() < 2)
        {
            return Err(usage(
                format!("`severity` of [bots.{name}] captures nothing"),
                "put the word in parentheses",
            ));
        }
        Ok(Bot {
            seat: SeatName::of_bot(name),
            logins: self.logins.clone(),
            trigger: match (&self.request_reviewer, &self.trigger) {
                (Some(login), _) => Trigger::Reviewer(login.clone()),
                (None, Some(text)) if !text.is_empty() => Trigger::Comment(text.clone()),
                (None, _) => Trigger::Push,
            },
            severity,
            levels: self
                .levels
                .iter()
                .map(|(word, level)| (word.to_lowercase(), *level))
                .collect(),
            clean: pattern("clean", &self.clean)?,
            quota: pattern("quota", &self.quota)?,
            busy: pattern("busy", &self.busy)?,
            failed: pattern("failed", &self.failed)?,
            summary: pattern("summary", &self.summary)?,
            objection: pattern("objection", &self.objection)?,
            ignore: pattern("ignore", &self.ignore)?,
            skip_sections: pattern("skip_sections", &self.skip_sections)?,
            remark_sections: pattern("remark_sections", &self.remark_sections)?,
            thumbs_up: self.thumbs_up == Some(true),
        })
    }
}

impl Settings {
    pub fn known_bots(&self) -> BTreeMap<String, BotSettings> {
        let mut known: BTreeMap<String, BotSettings> =
            toml::from_str(include_str!("bots.toml")).expect("the built-in bots are valid");
        for (name, own) in &self.bots {
            let base = known.remove(name).unwrap_or_default();
            known.insert(name.clone(), own.clone().over(base));
        }
        known
    }

    /// Finds a bot by its name or a login. An unknown app is assumed to review each push and to mark no severity.
    pub fn bot(&self, wanted: &str) -> Result<(String, BotSettings)> {
        let known = self.known_bots();
        let is_wanted = |name: &str| {
            name.trim_end_matches(APP)
                .eq_ignore_ascii_case(wanted.trim_end_matches(APP))
        };
        match known
            .iter()
            .find(|(name, bot)| is_wanted(name) || bot.logins.iter().any(|login| is_wanted(login)))
        {
            Some((name, bot)) => Ok((name.clone(), bot.clone())),
            None if wanted.ends_with(APP) => Ok((
                wanted.into(),
                BotSettings {
                    logins: vec![wanted.into()],
                    ..BotSettings::default()
                },
            )),
            None => Err(usage(
                format!("there is no bot called `{wanted}`"),
                match closest(wanted, known.keys().map(String::as_str)) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None => format!(
                        "choose from {}, give an app's login with its {APP}, or add [bots.NAME]",
                        list(known.keys())
                    ),
                },
            )),
        }
    }

    /// The time between two looks at the bots.
    pub fn bot_pause(&self) -> Duration {
        self.bot_poll_interval.0.max(Duration::from_millis(10))
    }

    pub fn thread_filter(&self) -> Filter {
        Filter {
            min_severity: self.min_severity,
            drops_unknown: self.drop_unknown_severity,
        }
    }

    /// If a judge is named and no mode, the judge is asked before each fix.
    pub fn judge_mode(&self) -> JudgeMode {
        self.judge_mode.unwrap_or(if self.judge.is_some() {
            JudgeMode::OnCycle
        } else {
            JudgeMode::Off
        })
    }
}

impl SeatSpec {
    /// In place of a bot's name: the people with write access.
    pub const PEOPLE: &str = "humans";

    pub fn of_bot(name: &str) -> Self {
        Self {
            agent: "bot".into(),
            choice: super::ModelChoice {
                model: Some(name.into()),
                effort: None,
            },
        }
    }

    /// The seat of a bot or of the people on GitHub, by its name in the ledger.
    pub fn of_bot_seat(seat: &SeatName) -> Option<Self> {
        if *seat == SeatName::people() {
            return Some(Self::of_bot(Self::PEOPLE));
        }
        seat.as_str().strip_prefix("bot:").map(Self::of_bot)
    }

    /// The `NAME` of `bot:NAME`.
    pub fn bot(&self) -> Option<&str> {
        if self.agent != "bot" {
            return None;
        }
        self.choice.model.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Severity;

    fn severity(login: &str, body: &str) -> &'static str {
        let (name, bot) = Settings::default().bot(login).unwrap();
        bot.compile(&name)
            .unwrap()
            .severity_of(body)
            .map_or("unknown", Severity::as_str)
    }

    #[test]
    fn severity_is_read_from_the_header_alone() {
        for (bot, body, expected) in [
            (
                "gemini",
                "![security-high](a.svg) ![critical](b.svg)\n\nText",
                "critical",
            ),
            ("gemini", "Not ![high](a.svg) at all", "unknown"),
            (
                "chatgpt-codex-connector",
                "**<sub><sub>![P3 Badge](a)</sub></sub> Title**",
                "low",
            ),
            (
                "coderabbitai[bot]",
                "_⚠️ Potential issue_ | _🟠 Major_\n\n**Critical**",
                "high",
            ),
            (
                "coderabbit",
                "<!-- a -->\n**<picture><img alt=\"\"></picture> Minor** · **Style**",
                "medium",
            ),
            ("coderabbit", "**A major rewrite**\n\n_Critical_", "unknown"),
            ("Copilot", "[nitpick] Rename it.", "low"),
            ("copilot", "A critical path has high latency.", "unknown"),
            (
                "cursor",
                "### Title\n\n**Medium Severity**\n\nText",
                "medium",
            ),
            (
                "bugbot",
                "### Title\n\nText\n\n**High Severity**",
                "unknown",
            ),
            (
                "greptile",
                "<a href=\"#\"><img alt=\"P0\" src=\"a\"></a> **Title**",
                "critical",
            ),
            ("other[bot]", "![high](a.svg)", "unknown"),
        ] {
            assert_eq!(severity(bot, body), expected, "{body}");
        }
    }

    /// Each line of that file has a `bot`, a `login`, a `body` and its `severity`.
    #[test]
    #[ignore = "needs AGENT_LOOP_BOT_COMMENTS, a JSON Lines file of review bots' comments"]
    fn collected_comments_parse() {
        let path = std::env::var_os("AGENT_LOOP_BOT_COMMENTS")
            .expect("AGENT_LOOP_BOT_COMMENTS is not set");
        let samples = std::fs::read_to_string(path).unwrap();
        assert!(!samples.is_empty(), "the file has no comments");
        for line in samples.lines() {
            let sample: BTreeMap<String, String> = serde_json::from_str(line).unwrap();
            assert_eq!(
                Settings::default().bot(&sample["login"]).unwrap().0,
                sample["bot"]
            );
            assert_eq!(
                severity(&sample["login"], &sample["body"]),
                sample["severity"],
                "{line}"
            );
        }
    }
}
