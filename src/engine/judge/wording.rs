//! Finds doubt in words that stand beside an approval or a pass.
//!
//! Words only ever raise doubt: no function here can make an approval. A sentence is harmless if it
//! is recognised as a lead-in, an assent, a description or a line of a log. The patterns are English,
//! so a sentence in another language is unrecognised.

use crate::text::pattern;

/// Ordered so that the greater speaks for a whole text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    /// It may or may not object, so its author is asked.
    Unrecognised,
    /// It objects, or says that something went unread.
    Objection,
}

/// The sentence that raises a doubt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Doubtful<'a> {
    pub doubt: Doubt,
    pub sentence: &'a str,
}

macro_rules! problem_noun {
    () => {
        "(?:bugs?|issues?|problems?|errors?|concerns?|findings?|defects?|blockers?|regressions?|flaws?|risks?\
         |vulnerabilit(?:y|ies)|failures?|violations?|warnings?|objections?|leaks?|crash(?:es)?|failed|failing)"
    };
}

macro_rules! problem_adjectives {
    () => {
        "(?:(?:new|other|further|additional|more|remaining|outstanding|open|known|obvious|apparent|real|actual\
         |potential|notable|significant|major|serious|critical|blocking|high|medium|severity|security|correctness\
         |logic|functional|performance|style|lint|type|test|syntax|or),?[ -])*"
    };
}

/// The most doubtful sentence of a text that stands beside an approval.
pub fn doubt_in(text: &str) -> Option<Doubtful<'_>> {
    let mut worst: Option<Doubtful<'_>> = None;
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
        for doubtful in doubts_in_line(line) {
            if worst.is_none_or(|worst| worst.doubt < doubtful.doubt) {
                worst = Some(doubtful);
            }
        }
    }
    worst
}

/// Whether a text has a word that objects.
pub fn objects(text: &str) -> bool {
    has_objecting_word(&normalised(text))
}

/// The sentence in which a description of a change, such as a summary, says outright that the change
/// must not go in or was not read. A description may well name the bug that the change fixes.
pub fn refusal_in(text: &str) -> Option<&str> {
    text.lines().flat_map(sentences).find(|sentence| refuses(&normalised(sentence)))
}

/// The sentence in which a description says that the change, as it is now, has a defect.
pub fn defect_in(text: &str) -> Option<&str> {
    let claim = pattern!(
        r"(?x-u)
        \b(?:found|there\ is|there's|there\ are|contains|has|introduces)\ (?:an?|one|two|\d+|several|some)\ (?:\w+\ )?
            (?:bugs?|vulnerabilit\w+|regressions?|defects?)\b
        | \b(?:is|are)\ (?:still\ )?(?:wrong|broken|incorrect)\b
        | \bwill\ (?:crash|panic|corrupt)\b"
    );
    let is_about_the_past =
        pattern!(r"(?-u)\b(?:fix\w*|resolv\w+|prevent\w*|where|when|whether|if|previous\w*|earlier|was|were|old)\b");
    text.lines().flat_map(sentences).find(|sentence| {
        let words = normalised(sentence);
        claim.is_match(&words) && !is_about_the_past.is_match(&words)
    })
}

/// The sentence that objects in a description which ends in a pass, such as a review bot's.
pub fn reservation_in(text: &str) -> Option<&str> {
    let turns_against = pattern!(
        r"(?x-u)^(?u:[^a-zA-Z0-9])*(?:however|but|unfortunately|that\ said)\b
        | \bi(?:'ve|\ have|\ did)?\ (?:found|find|noticed|identified|spotted|see)\ (?:an?|one|two|some|several|that|\d)
        | \b(?:fine|no\ (?:\w+\ )?(?:feedback|comments))\b(?u:.)*\b(?:but|except|other\ than|apart\ from|beyond|besides|although)\b
        | \b(?:other\ than|apart\ from|aside\ from)\ (?:that|this)\b"
    );
    let describes = pattern!(
        r"(?x-u)\b(?:
          (?:this|the)\ (?:pull\ request|pr|changes?|commit|patch|update|fix)\b | add(?:s|ed|ing|itionally) | now | previous\w*
        | (?:fix|prevent|introduc|updat|refactor|implement|ensur|handl|replac|remov|improv|resolv|address|verif|includ
            |document|avoid|record|support|enabl|allow|clos|correct|mak|mov|renam|guard|cover|keep|test)(?:e|y|s|es|ies|ed|ied|ing)\b
        | can't\ wait
        )"
    );
    let has_reservation = |sentence: &&str| {
        let words = normalised(sentence);
        turns_against.is_match(&words) || (has_objecting_word(&words) && !describes.is_match(&words))
    };
    refusal_in(text).or_else(|| defect_in(text)).or_else(|| text.lines().flat_map(sentences).find(has_reservation))
}

fn doubts_in_line(line: &str) -> Vec<Doubtful<'_>> {
    let doubtful = |doubt, sentence| Doubtful { doubt, sentence };
    let diagnostic = pattern!(r"(?-u)^[-*` ]*[\w./-]+\.\w+(?::\d+|\(\d+[,)])");
    if diagnostic.is_match(line) {
        return vec![doubtful(Doubt::Objection, line)];
    }
    let words = normalised(line);
    if is_log_line(line) && !has_objecting_word(&words) && !names_a_problem(&words) {
        // What follows a full stop is prose again.
        return sentences(line).skip(1).filter_map(|it| Some(doubtful(doubt_of(it)?, it))).collect();
    }
    sentences(line).filter_map(|sentence| Some(doubtful(doubt_of(sentence)?, sentence))).collect()
}

fn sentences(line: &str) -> impl Iterator<Item = &str> {
    pattern!(r"[.!;]\s+").split(line).map(str::trim).filter(|sentence| !sentence.is_empty())
}

fn doubt_of(sentence: &str) -> Option<Doubt> {
    let words = normalised(sentence);
    if has_objecting_word(&words) {
        return Some(Doubt::Objection);
    }
    // A lead-in vouches for nothing that comes after its colon.
    let mut clauses = pattern!(r": | - |—|–").split(&words);
    let has_json_list = pattern!(r#"["']\s*:\s*\[\s*["'{]"#).is_match(&words);
    if has_json_list || hedges(&words) || names_a_problem(&words) || !clauses.all(is_harmless_clause) {
        return Some(Doubt::Unrecognised);
    }
    None
}

/// In lower case, with each file name as `file` and each denial of a problem as `fine`.
fn normalised(text: &str) -> String {
    let lower = text.to_lowercase().replace('’', "'").replace(['*', '`'], "");
    let file_name = pattern!(r"(?-u)[\w.-]*(?:/[\w.-]+)+|[\w-]+\.[a-z]\w{0,4}\b");
    let denial = pattern!(concat!(
        r"(?-u)\b(?:",
        r"(?:no|zero|0|without(?: any)?|free of|(?:\w+n't|\w+ not|cannot) (?:find|see|spot|identify|have) any) ",
        problem_adjectives!(),
        problem_noun!(),
        r"(?:(?:,|,? n?or) ",
        problem_adjectives!(),
        problem_noun!(),
        r")*",
        r"|",
        problem_noun!(),
        r#"(?: found)?"? ?[:=] ?(?:0|none|null|false)"#,
        r"|(?:check|look|scan|search|review)\w* (?:\w+ ){0,2}for ",
        problem_adjectives!(),
        problem_noun!(),
        r"|(?:fixes|resolves|addresses|prevents) (?:\w+ ){0,3}",
        problem_noun!(),
        r"|",
        problem_noun!(),
        r" (?:is|are|was|were|has been|have been) (?:now |all )?(?:fixed|resolved|addressed|gone)",
        r"|nothing (?:that |is |looks |else )*(?:blocking|blocks|wrong|broken|critical|serious|major|to fix)",
        r"|(?:non|not)[ -]?blocking|error[ -]handling|bug[ -]?fix(?:es)?|\d+ (?:skipped|warnings?)",
        r"|no (?:further )?changes (?:are )?(?:needed|required|requested)",
        r"|let me know if you (?:need|want|have)(?: \w+){0,4}",
        r")\b"
    ));
    denial.replace_all(&file_name.replace_all(&lower, "file"), "fine").into_owned()
}

fn refuses(words: &str) -> bool {
    let refusal = pattern!(
        r"(?x-u)\b(?:
          (?:do\ not|don't|should\ not|shouldn't|must\ not|cannot|can't|can\ not|would\ not|wouldn't|unsafe\ to
            |not\ (?:safe|ready|ok)\ (?:to|for))\ (?:be\ )?(?:merg|ship|approv|land)\w*
        | not\ (?:yet\ )?(?:ready|mergeable|approved|approving)(?:$|[.,:])
        | request(?:ing)?[\ _]changes | changes[\ _](?:are\ )?(?:requested|required|needed)
        | must\ be\ (?:fixed|addressed|corrected)
        | (?:fix|fixed|fixing|addressed|resolved)\ (?:\w+\ ){0,4}(?:before|prior\ to)\ (?:\w+\ ){0,3}merg\w+
        | (?:could\ not|couldn't|unable\ to|cannot|can't|did\ not|didn't|failed\ to|not\ able\ to|wasn't\ able\ to)
            \ (?:read|review|open|access|see|load|inspect|view)\ (?:the\ |any\ |all\ |this\ )*
            (?:diff|changes?|files?|code|patch|repository|checkout|it|anything)(?:$|[.,:]|\ (?:so|because|as|in)\b)
        | (?:found|identified|there\ is|there's|there\ are|contains|has|introduces)\ (?:\w+\ ){0,2}
            (?:critical|serious|severe|blocking|major)\ (?:\w+\ )?(?:bug|issue|problem|flaw|defect|vulnerabilit)\w*
        )"
    );
    let opens_with_alarm =
        pattern!(r"(?-u)^(?u:[^a-zA-Z0-9])*(?:critical|blocking|blocker|serious)(?: bug| issue| problem)?:");
    refusal.is_match(words) || opens_with_alarm.is_match(words)
}

fn has_objecting_word(words: &str) -> bool {
    let objecting = pattern!(concat!(
        r"(?x-u)\b(?:
          bugs?|buggy|wrong\w*|incorrect\w*|broken|breaks?|crash\w*|vulnerab\w+|injection|exploit\w*|leaks?|leaking
        | regressions?|defects?|flaw\w*|corrupt\w*|deadlocks?|unsafe|insecure|data\ loss|race\ condition
        | critical|severe|serious|blockers?|blocking|blocked|reject\w*|p[0-2]|must|fatal|traceback
        | fail|fails|failed|failing|failures?
        | but|however|except|unless|until|although|though|otherwise|instead\ of|once\ (?:it|this|that|the|you|they)
        | incomplete|unreviewed|truncated|skipped|timed\ out|unable|could\ not|couldn't|cannot|can't
        | only\ (?:read|reviewed|looked|checked)|(?:read|reviewed|checked)\ only
        | (?:not|\w+n't)\ (?:look\ |yet\ )?(?:correct|right|safe|fine|good|ok|ready|work|read|review\w*|fixed)
        | (?:[1-9]\d*|one|two|three|several)\ (?:\w+\ )?",
        problem_noun!(),
        r")\b"
    ));
    let diagnostic = pattern!(r"file(?::[0-9]+){1,2}: ");
    objecting.is_match(words)
        || diagnostic.is_match(words)
        || words.contains(['❌', '✗', '✘', '🔴', '🚫', '⛔', '🛑', '👎'])
        || refuses(words)
}

fn names_a_problem(words: &str) -> bool {
    pattern!(r"(?-u)\b(?:issues?|problems?|errors?|concerns?|violations?|severity|high|major)\b").is_match(words)
}

/// Whether it makes a condition, a request or a denial, which a plain assent does not.
fn hedges(words: &str) -> bool {
    let hedge = pattern!(
        r"(?x-u)\?|\b(?:
          no|not|\w+n't|never|missing|should|needs?|ought|consider|recommend\w*|suggest\w*|please|todo|risk\w*
        | note|notice\w*|found\ that|caveat|might|may|could|would|will|if|when|yet|still|actually|wait|apart|aside
        )\b"
    );
    hedge.is_match(words)
}

fn is_harmless_clause(words: &str) -> bool {
    let lead_in = pattern!(
        r"(?x-u)\b(?:
          here\ is|here's|here\ are|below|as\ follows|as\ requested|json|thanks|thank\ you
        | (?:my|the|code|final)\ (?:review|answer|verdict|reply|response|assessment|result)
        | review\ (?:of|complete\w*|done|finished|summary|result)
        | i(?:'ve|\ have)?\ (?:\w+ly\ |now\ |also\ )?
            (?:reviewed|read|checked|looked|examined|inspected|verified|ran|traced|analy[sz]ed|went|finished|completed)
        | (?:let\ me|i'll)\ (?:now\ )?(?:review|read|check|look|examine|start)
        )\b"
    );
    let assent = pattern!(
        r"(?x-u)\b(?:
          fine|good|lgtm|ok|okay|correct|correctly|sound|clean|safe|solid|straightforward|well|approv\w+|ready
        | pass|passes|passed|passing|success\w*|resolved|addressed|fixed|as\ (?:expected|intended|described)
        | nothing\ (?:else\ |further\ |more\ )?(?:to|stands|of|found)|done|covered|consistent
        )\b"
    );
    let description = pattern!(
        r"(?x-u)^(?u:[^a-zA-Z0-9])*(?:the|this)\ (?:change|changes|pr|pull\ request|diff|patch|commit)\ (?:only\ |just\ |simply\ )?
          (?:adds?|renames?|moves?|updates?|implements?|refactors?|touch(?:es)?|documents?|extracts?|is\ small)\b"
    );
    let label = pattern!(
        r"(?-u)^(?u:[^a-zA-Z0-9])*(?:review|summary|result|verdict|answer|output|response|status|file|sure)(?u:[^a-zA-Z0-9])*$"
    );
    !words.contains(char::is_alphabetic)
        || [lead_in, assent, description, label].iter().any(|pattern| pattern.is_match(words))
}

fn is_log_line(line: &str) -> bool {
    let prefixed = pattern!(
        r#"(?xi-u)^(?:
          \[?\d{2,4}[-:]\d\d | \[\ *[\d/.%]+s?\] | \[?(?:info|debug|trace|notice)\b | (?:\$|\++|>|==>|-->)\ [\w./-]+(?:\ [-\w./]+){0,5}$
        | \{(?u:.)*"(?:level|msg|event|time|timestamp|ts)"\ ?:
        )"#
    );
    let progress = pattern!(
        r"(?xi-u)^(?:[=*-]+\ )?(?:\[[\w\ .-]+\]\ *|[\w.-]+:\ +)?(?:
          (?:check|runn|scann|load|read|review|analy[sz]|lint|compil|build|us|start|fetch|install|process|pars
            |collect|writ|search|clon|download|resolv|skipp|test|formatt|inspect|ignor|connect|wait|prepar|think)ing
        | checked|ran|scanned|loaded|read|reviewed|analy[sz]ed|linted|compiled|built|started|finished|completed
        | installed|processed|parsed|collected|wrote|took|elapsed|done|found\ \d+|\d+\ \w+ | platform | test\ session
        )\b"
    );
    // `rootdir: /tmp/x`, `ruff 0.4.1`, `calc.py ....`, `[lint] start`
    let short = pattern!(
        r"(?-u)^(?:\[[\w .-]+\] *\w*|[\w.-]+(?: \w+)?[:=] *[\w./-]+|[\w-]+ (?:version )?v?\d[\w.]*|[\w/-]*[./][\w./-]+[ .\[\]\d%]*)$"
    );
    let tool_warning =
        pattern!(r"(?i-u)^(?:npm )?\[?warn(?:ing)?\b(?u:.)*\b(?:config\w*|defaults?|cache|deprecated)\b");
    [prefixed, progress, short, tool_warning].iter().any(|pattern| pattern.is_match(line))
}

#[cfg(test)]
mod tests {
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
            r#"{"verdict": "approved", "remarks": ["add() subtracts"]}"#,
            "Die Funktion subtrahiert.",
            "这个函数有错误",
        ] {
            assert_eq!(doubt(text), Some(Doubt::Unrecognised), "{text}");
        }
    }

    #[test]
    fn a_description_may_name_a_bug_but_not_refuse() {
        for text in ["Do not merge this.", "I could not read the diff.", "There is a critical bug in add()."] {
            assert!(refusal_in(text).is_some(), "{text}");
        }
        for text in ["Fixes a critical bug in add().", "No changes needed.", "I could not find any issues."] {
            assert_eq!((refusal_in(text), defect_in(text)), (None, None), "{text}");
        }
        assert!(defect_in("The sum is wrong.").is_some());
        assert_eq!(defect_in("Covers the case where the password is wrong."), None);
    }
}
