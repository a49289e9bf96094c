//! The texts that may stand beside an approval: lead-ins, assents, plain descriptions and logs.

use super::words;
use crate::text::pattern;

/// A lead-in or an assent is made of these words alone. A sentence with any other word may be
/// saying something else.
const PLAIN_WORDS: &str = "
    a about above added addressed again all already also an analysed analysis analyzed and answer any anything appear
    appears approval approve approved approving are as ask asked assessment at base based be been behaves below block both
    branch by call callers can careful carefully change changed changes check checked checking checks clean clear code
    comment comments commit commits complete completed conclusion confirmed consistent context correct correctly
    correctness covered current described did diff do does done each earlier else enough entire environment every
    everything examine examined expected file files final find findings fine finished fix fixed follow following follows
    for format found from full fully function further go good great had has have here here's i i'll i'm i've
    implementation implemented in inspected intended is issue it it's item items its job json just let lgtm like line
    lines logic look looked looking looks me merge merging minimal minor modified more my new nice nothing now object of
    ok okay on one open other our out output over overall pass passed passes passing patch plan please pr previous prior
    pull ran read reading ready reply report repository request requested resolved response result results review
    reviewed reviewing right round run safe sandbox say see seem seems ship simple small solid sound source stands start status
    straightforward structured success successful successfully suite summary sure task test tested tests thank thanks
    that the their them there these they this thorough thoroughly those through to too traced trivial two updated verdict
    verified very was we well went were whole with work works you your
";

/// `words` has been through [`words::normalised`].
pub fn is_harmless_sentence(words: &str) -> bool {
    let is_plain = |word: &str| {
        let word = word.trim_matches('\'');
        !word.contains(char::is_alphabetic)
            || PLAIN_WORDS.split_whitespace().any(|plain| plain == word)
    };
    let asks = pattern!(
        r"\?|(?:^|[ :])-[0-9]|please (?:fix|change|check|review)|\bblock\W*$|\b(?:is|are) open\b"
    );
    let is_all_plain = words
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .all(is_plain);
    !asks.is_match(words) && (is_all_plain || is_plain_description(words))
}

/// One short clause that says what the change does, or what was read.
fn is_plain_description(words: &str) -> bool {
    let description = pattern!(
        r"(?x-u)^(?u:[^a-zA-Z0-9])*(?:
          (?:the|this)\ (?:change|changes|pr|pull\ request|diff|patch|commit)\ (?:only\ |just\ |simply\ |correctly\ )?
            (?:adds?|renames?|moves?|updates?|implements?|refactors?|touch(?:es)?|documents?|extracts?)
        | i(?:'ve|\ have)?\ (?:\w+ly\ )?(?:reviewed|read|checked|examined|inspected)\ the
        | here\ is\ my\ review\ of
        )(?:\ [\w-]+){1,6}[.!:]?$"
    );
    let goes_on = pattern!(r"(?-u)\b(?:and|that|which|not?|without|\w+n't)\b");
    description.is_match(words)
        && !goes_on.is_match(words)
        && !words::argues(words)
        && !words::names_a_problem(words)
}

pub fn is_log_line(line: &str) -> bool {
    let words = words::normalised(line);
    let gives_a_verdict =
        pattern!(r"^\W*(?:verdict|status|state|result|decision|outcome|recommendation|vote) ?[:=]");
    let raises_doubt = words::has_objecting_word(&words)
        || words::names_a_problem(&words)
        || words::argues(&words);
    has_the_shape_of_a_log(line) && !raises_doubt && !gives_a_verdict.is_match(&words)
}

fn has_the_shape_of_a_log(line: &str) -> bool {
    let prefixed = pattern!(
        r#"(?xi-u)^(?:
          \[?\d{2,4}[-:]\d\d | \[\ *[\d/.%]+s?\] | \[?(?:info|debug|trace|notice)\b | (?:\$|\++|>|==>|-->)\ [\w./@-]+(?:\ [-\w./@]+){0,5}$
        | \{(?u:.)*"(?:level|msg|event|time|timestamp|ts)"\ ?:
        )"#
    );
    let progress = pattern!(
        r"(?xi-u)^(?:[=*-]+\ )?(?:\[[\w\ .-]+\]\ *|[\w.-]+:\ +|test\ )?(?:
          (?:check|runn|scann|load|read|review|analy[sz]|lint|compil|build|us|start|fetch|install|process|pars
            |collect|writ|search|clon|download|resolv|skipp|test|formatt|inspect|ignor|connect|wait|prepar|think)ing
        | checked|ran|scanned|loaded|read|reviewed|analy[sz]ed|linted|compiled|built|started|finished|completed
        | installed|processed|parsed|collected|wrote|took|elapsed|done|found\ \d+|\d+\ \w+ | platform | test\ session
        | (?:added|audited)\ \d+ | ok\s+[!-~]+\s+\d[\d.]*s | result:\ ok | your\ code\ has\ been\ rated | [!-~]+\ passed
        )\b"
    );
    // `rootdir: /tmp/x`, `ruff 0.4.1`, `calc.py ....`, `[lint] start`
    let short = pattern!(
        r"(?-u)^(?:\[[\w .-]+\] *\w*|[\w.-]+(?: \w+)?[:=] *[\w./-]+|[\w-]+ (?:version )?v?\d[\w.]*|[\w/-]*[./][\w./-]+[ .\[\]\d%]*)$"
    );
    let tool_warning = pattern!(
        r"(?i-u)^(?:npm )?\[?warn(?:ing)?\b(?u:.)*\b(?:config\w*|defaults?|cache|deprecated)\b"
    );
    [prefixed, progress, short, tool_warning]
        .iter()
        .any(|pattern| pattern.is_match(line))
}
