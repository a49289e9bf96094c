//! Divides the text of a bot's review or comment into its findings and the rest.

use super::markdown::{Block, blocks};
use super::markup::{plain, title_and_detail};
use crate::engine::Severity;
use crate::engine::bots::Bot;
use crate::text::pattern;

/// A finding that is in a review's own text, and has no thread.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Remark {
    pub severity: Option<Severity>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub detail: String,
}

#[derive(Debug, Default)]
pub(super) struct Body {
    pub remarks: Vec<Remark>,
    /// The lines that are in no finding, no code and no section that the bot's settings skip.
    pub prose: Vec<Prose>,
}

#[derive(Debug)]
pub(super) struct Prose {
    pub text: String,
    /// The line is inside a `<details>`.
    pub is_folded: bool,
}

/// A `<details>`, or the text under a heading.
#[derive(Debug, Clone, Default)]
struct Section {
    /// `None` for a `<details>`.
    heading_level: Option<usize>,
    is_skipped: bool,
    /// The section holds only findings, so its text is a finding even without a severity mark.
    lists_findings: bool,
    /// The severity of the section's findings that state none.
    severity: Option<Severity>,
    file: Option<String>,
}

/// A finding whose lines are still being read.
struct Draft {
    remark: Remark,
    lines: Vec<String>,
    /// How many sections were open where the finding began.
    depth: usize,
    /// The finding began at a location or a severity mark, and is not merely the text of a list of
    /// findings.
    is_marked: bool,
}

struct Reader<'a> {
    bot: &'a Bot,
    body: Body,
    sections: Vec<Section>,
    draft: Option<Draft>,
}

impl Body {
    pub fn read(bot: &Bot, text: &str) -> Self {
        let mut reader = Reader {
            bot,
            body: Self::default(),
            sections: Vec::new(),
            draft: None,
        };
        for block in blocks(text) {
            match block {
                Block::Open(summary) => reader.open(None, &summary),
                Block::Heading(level, text) => {
                    while reader
                        .sections
                        .last()
                        .is_some_and(|open| open.heading_level >= Some(level))
                    {
                        reader.close();
                    }
                    reader.open(Some(level), &text);
                }
                Block::Close => {
                    while reader
                        .close()
                        .is_some_and(|closed| closed.heading_level.is_some())
                    {}
                }
                Block::Text(line) if !reader.section().is_skipped => reader.read_line(line),
                Block::Code(line) if !reader.section().is_skipped => {
                    if let Some(draft) = &mut reader.draft {
                        draft.lines.push(line);
                    }
                }
                Block::Text(_) | Block::Code(_) => {}
            }
        }
        reader.finish_draft();
        reader.body
    }
}

impl Reader<'_> {
    fn section(&self) -> Section {
        self.sections.last().cloned().unwrap_or_default()
    }

    fn open(&mut self, heading_level: Option<usize>, title: &str) {
        let words = plain(title)
            .replace("<strong>", "")
            .replace("</strong>", "");
        let mut section = Section {
            heading_level,
            ..self.section()
        };
        section.is_skipped |= self.bot.skips_section(&words);
        let list_title = pattern!(
            r"(?i)(comments?|findings?|issues?|bugs?|problems?|suggestions?|missed)\b.*\([1-9][0-9]*\)$"
        );
        let file_title = pattern!(r"^(\S+) \([0-9]+\)$").captures(&words);
        if section.is_skipped {
            self.sections.push(section);
        } else if let Some(file) = file_title
            && section.lists_findings
        {
            self.finish_draft();
            self.sections.push(Section {
                file: Some(file[1].to_owned()),
                ..section
            });
        } else if list_title.is_match(&words) && !self.bot.has_remarks_in(&words) {
            self.finish_draft();
            self.sections.push(Section {
                lists_findings: true,
                severity: severity_of_list(&words),
                ..section
            });
        } else {
            self.sections.push(section);
            let names_a_defect =
                pattern!(r"(?i)^(?:<h[1-6]>)?\W*(?:bug|security|vulnerability):").is_match(&words);
            let severity = self.bot.marked_severity(title);
            if names_a_defect || severity.is_some() {
                self.begin(
                    Remark {
                        severity,
                        ..Remark::default()
                    },
                    true,
                );
            }
            self.keep(title.replace("<h3>", "").replace("</h3>", ""));
        }
    }

    fn close(&mut self) -> Option<Section> {
        if self
            .draft
            .as_ref()
            .is_some_and(|draft| draft.depth >= self.sections.len())
        {
            self.finish_draft();
        }
        self.sections.pop()
    }

    fn read_line(&mut self, line: String) {
        let section = self.section();
        let is_in_nested_details = self.draft.as_ref().is_some_and(|draft| {
            self.sections[draft.depth.min(self.sections.len())..]
                .iter()
                .any(|open| open.heading_level.is_none())
        });
        // An entry that links to a thread only sums that thread up.
        let sums_up_a_thread =
            line.contains("#discussion_r") && pattern!(r"^(?:[-*]|[0-9]+\.) ").is_match(&line);
        if sums_up_a_thread && self.draft.as_ref().is_none_or(|draft| !draft.is_marked) {
            return;
        }
        if line == "---" && !is_in_nested_details {
            return self.finish_draft();
        }
        if let Some((file, number, rest)) = place(&line, &section) {
            self.read_place(file, number, rest, &section);
        } else if let Some(severity) = self.bot.marked_severity(&line) {
            self.read_mark(severity, line);
        } else {
            if section.lists_findings && self.draft.is_none() && !line.is_empty() {
                self.begin(
                    Remark {
                        file: section.file,
                        ..Remark::default()
                    },
                    false,
                );
            }
            self.keep(line);
        }
    }

    fn read_place(
        &mut self,
        file: Option<String>,
        line: Option<u32>,
        rest: &str,
        section: &Section,
    ) {
        // A location may also come just below the title of its finding.
        let is_of_this_finding = self
            .draft
            .as_ref()
            .is_some_and(|draft| draft.is_header() && draft.remark.file.is_none());
        if !is_of_this_finding {
            self.begin(Remark::default(), true);
        }
        if let Some(draft) = &mut self.draft {
            draft.remark.file = file.or_else(|| section.file.clone());
            draft.remark.line = line;
            draft.remark.severity = draft.remark.severity.or(self.bot.marked_severity(rest));
            draft.lines.push(rest.to_owned());
        }
    }

    fn read_mark(&mut self, severity: Severity, line: String) {
        match self
            .draft
            .as_mut()
            .filter(|draft| draft.is_header() && draft.remark.severity.is_none())
        {
            Some(draft) => draft.remark.severity = Some(severity),
            None => {
                // A mark that is alone on its line belongs to the heading above it.
                let is_alone = pattern!(r"(?i)^\W*\w+ severity\W*$").is_match(&line);
                let under_heading = self.section().heading_level.is_some() && self.draft.is_none();
                let title = if is_alone && under_heading {
                    self.body.prose.pop()
                } else {
                    None
                };
                self.begin(
                    Remark {
                        severity: Some(severity),
                        ..Remark::default()
                    },
                    true,
                );
                if let Some(title) = title {
                    self.keep(title.text);
                }
            }
        }
        self.keep(line);
    }

    fn begin(&mut self, remark: Remark, is_marked: bool) {
        // The words between a list's title and its first marked finding only introduce the list.
        if is_marked
            && self
                .draft
                .as_ref()
                .is_some_and(|draft| !draft.is_marked && draft.line_count() <= 1)
        {
            self.draft = None;
        }
        self.finish_draft();
        self.draft = Some(Draft {
            remark,
            lines: Vec::new(),
            depth: self.sections.len(),
            is_marked,
        });
    }

    fn keep(&mut self, line: String) {
        match &mut self.draft {
            Some(draft) => draft.lines.push(line),
            None if plain(&line).is_empty() => {}
            None => {
                let is_folded = self
                    .sections
                    .iter()
                    .any(|open| open.heading_level.is_none());
                self.body.prose.push(Prose {
                    text: plain(&line),
                    is_folded,
                });
            }
        }
    }

    fn finish_draft(&mut self) {
        let Some(Draft { remark, lines, .. }) = self.draft.take() else {
            return;
        };
        let (title, detail) = title_and_detail(&lines.join("\n"));
        let severity = remark.severity.or(self.section().severity);
        self.body.remarks.push(Remark {
            title,
            detail,
            severity,
            ..remark
        });
    }
}

impl Draft {
    fn line_count(&self) -> usize {
        self.lines.iter().filter(|line| !line.is_empty()).count()
    }

    /// Whether no more than a location, a severity mark or a title has been read.
    fn is_header(&self) -> bool {
        self.is_marked && self.line_count() <= 1
    }
}

fn severity_of_list(title: &str) -> Option<Severity> {
    let word = pattern!(r"(?i)nitpick|minor|major|critical").find(title)?;
    match word.as_str().to_lowercase().as_str() {
        "nitpick" => Some(Severity::Low),
        "minor" => Some(Severity::Medium),
        "major" => Some(Severity::High),
        _ => Some(Severity::Critical),
    }
}

/// The file and the line at which a finding starts, and the rest of that line of text.
fn place<'a>(line: &'a str, section: &Section) -> Option<(Option<String>, Option<u32>, &'a str)> {
    let link =
        pattern!(r"^https?://\S+/blob/[0-9a-f]+/(?<file>[^#\s]+)#L(?<line>[0-9]+)(?:-L[0-9]+)?$");
    let in_bold = pattern!(r"^\*\*`?(?<file>[^\s*`]+\.\w+):(?<line>[0-9]+)(?:-[0-9]+)?`?\*\*$");
    let lines_of_file = pattern!(r"^`?(?<line>[0-9]+)(?:-[0-9]+)?`?:(?: (?<rest>[_*<].*))?$");
    let in_list = pattern!(
        r"^(?:[0-9]+\. )?(?:\*\*)?`(?<file>[^\s`:]*[./][^\s`:]+)(?::|`, lines? )?(?<line>[0-9]+)?(?:-[0-9]+)?`?(?:\*\*)?(?: \(\[link\].*)?$"
    );
    let mut patterns = vec![link, in_bold];
    if section.lists_findings {
        patterns.push(lines_of_file);
        // Where the list names the file, a path on a line of its own is part of a finding.
        if section.file.is_none() {
            patterns.push(in_list);
        }
    }
    let found = patterns
        .into_iter()
        .find_map(|pattern| pattern.captures(line))?;
    let part = |name: &str| found.name(name).map(|group| group.as_str());
    Some((
        part("file").map(Into::into),
        part("line").and_then(|number| number.parse().ok()),
        part("rest").unwrap_or_default(),
    ))
}
