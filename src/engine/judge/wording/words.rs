//! The words that object. Each test here takes a sentence that has been through [`normalised`].

use crate::text::pattern;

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

macro_rules! defect_noun {
    () => {
        r"(?:bugs?|vulnerabilit\w+|regressions?|defects?|injection|security\ (?:hole|flaw)|off-by-one|data\ loss
          |race\ condition|deadlock|(?:memory|resource)\ leak|hard-?coded\ (?:\w+\ )?(?:secret|password|key|token)s?)"
    };
}

/// The text in lower case, with each name from the code replaced by `file` and each denial of a
/// problem by `fine`.
pub fn normalised(text: &str) -> String {
    let lower = text
        .to_lowercase()
        .replace('’', "'")
        .replace(['*', '`'], "");
    let file_name =
        pattern!(r"(?-u)[\w.-]*(?:/[\w.-]+)+|[\w-]+\.[a-z]\w{0,4}\b|\w+\(\)|--[\w-]+|\bitem-\d+");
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
        r"|nothing (?:that |is |looks |else )*(?:blocking|blocks|wrong|broken|critical|serious|major|to fix|must be \w+)",
        r"|(?:non|not)[ -]?blocking|error[ -]handling|bug[ -]?fix(?:es)?|\d+ (?:skipped|warnings?)",
        r"|no (?:\w+ ){0,2}changes (?:are )?(?:needed|required|requested)",
        r"|but (?:correct|fine|sound)|(?:could not|couldn't|did not|didn't) run (?:the |any )?tests",
        r"|let me know if you (?:need|want|have)(?: \w+){0,4}",
        r")\b"
    ));
    denial
        .replace_all(&file_name.replace_all(&lower, "file"), "fine")
        .into_owned()
}

/// Whether the sentence says outright that the change must not go in, or was not read.
pub fn refuses(words: &str) -> bool {
    let refusal = pattern!(
        r"(?x-u)\b(?:
          (?:do\ not|don't|would\ not|wouldn't|unsafe\ to|not\ (?:safe|ready|ok)\ (?:to|for))
            \ (?:be\ )?(?:merg|ship|approv|land)\w*
        | (?:i|we|this|it|pr|request|changes?|code|patch)\ (?:should\ not|shouldn't|must\ not|cannot|can't|can\ not)
            \ (?:be\ )?(?:merg|ship|approv|land)\w*
        | not\ (?:yet\ )?(?:ready|mergeable|approved|approving)(?:$|[.,:]|\ -)
        | request(?:ing)?[\ _]changes | changes\ are\ (?:requested|required|needed)
        | must\ be\ (?:fixed|addressed|corrected) | please\ (?:fix|address|correct)
        | needs?\ (?:fixing|to\ be\ (?:fixed|addressed|corrected))
        | (?:fix|fixed|fixing|addressed|resolved)\ (?:\w+\ ){0,4}(?:before|prior\ to)\ (?:\w+\ ){0,3}merg\w+
        | remains?\ (?:unresolved|unfixed|unaddressed)
        | (?:could\ not|couldn't|unable\ to|cannot|can't|did\ not|didn't|failed\ to|not\ able\ to|wasn't\ able\ to)
            \ (?:read|review|open|access|see|load|inspect|view)\ (?:the\ |any\ |all\ |this\ )*
            (?:diff|changes?|files?|code|patch|repository|checkout|it|anything)(?:$|[.,:]|\ (?:so|because|as|in)\b)
        | (?:only\ (?:read|reviewed)|(?:read|reviewed)\ only)\ (?:the\ first|half|parts?|some|\d+)\b
        | (?:found|identified|there\ is|there's|there\ are|contains|has|introduces)\ (?:\w+\ ){0,2}
            (?:critical|serious|severe|blocking|major)\ (?:\w+\ )?(?:bug|issue|problem|flaw|defect|vulnerabilit)\w*
        )"
    );
    let opens_with_refusal = pattern!(
        r"(?x-u)^(?u:[^a-zA-Z0-9])*(?:
          (?:critical|blocking|blocker|serious)(?:\ bug|\ issue|\ problem)?: | p[01]\ ?[|:\]]
        | (?:(?:verdict|status|result|review):\ )?changes[\ _](?:requested|required|needed)
        | (?:should\ not|shouldn't|must\ not|cannot|can't)\ (?:be\ )?(?:merg|approv)
        | (?:the\ )?review\ (?:failed|timed\ out|was\ (?:skipped|aborted)|is\ incomplete)
        )"
    );
    refusal.is_match(words) || opens_with_refusal.is_match(words)
}

/// Whether the sentence says that the change, as it is now, has a defect. Naming the defect that
/// the change fixes does not count.
pub fn claims_a_defect(words: &str) -> bool {
    let claim = pattern!(concat!(
        r"(?x-u)
          \b(?:found|there\ is|there's|there\ are|contains|has|introduces|this\ is)
            \ (?:an?|one|two|\d+|several|some)\ (?:\w+\ ){0,2}",
        defect_noun!(),
        r"(?:$|[.,:]|\ (?:in|on|at|that|which|when|where|because|by|via|and|vulnerability)\b)
        | ^(?u:[^a-zA-Z0-9])*(?:(?:an?|one|two|\d+)\ )?(?:(?:logic|sql|shell|command|possible|potential|security)\ )*",
        defect_noun!(),
        r"(?::|\ in\b)
        | \b(?:is|are)\ (?:still\ )?(?:wrong|broken|incorrect)\b
        | \b(?:will|can)\ (?:crash|panic|corrupt|fail\ at\ runtime)\b
        | \b(?:this|it|pr|request|changes?)\ breaks\ (?:every|all|existing|callers|the\ build)\b
        | \b(?:this|it)\ should\ be\ (?:rewritten|fixed|corrected)\b"
    ));
    let sets_a_condition = pattern!(
        r"(?-u)\b(?:fix(?:es|ed|ing)?|resolv\w+|prevent\w*|avoid\w*|where|when|whether|if|that|previous\w*|earlier|old)\b"
    );
    let is_over = pattern!(r"(?-u)\b(?:was|were|fixed|no longer)\b");
    let Some(found) = claim.find(words) else {
        return false;
    };
    !sets_a_condition.is_match(&words[..found.start()]) && !is_over.is_match(words)
}

pub fn has_objecting_word(words: &str) -> bool {
    let objecting = pattern!(concat!(
        r"(?x-u)\b(?:
          bugs?|buggy|wrong\w*|incorrect\w*|broken|breaks?|crash\w*|vulnerab\w+|injection|exploit\w*|leaks?|leaking
        | regressions?|defects?|flaw\w*|corrupt\w*|deadlocks?|unsafe|insecure|data\ loss|race\ condition
        | nack|denied|declined|needs[\ _]work|far\ from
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

pub fn names_a_problem(words: &str) -> bool {
    pattern!(r"(?-u)\b(?:issues?|problems?|errors?|concerns?|violations?|severity|high|major)\b")
        .is_match(words)
}

/// Whether the sentence explains a consequence or names harm, which neither a log nor a plain
/// description does.
pub fn argues(words: &str) -> bool {
    let arguing = pattern!(concat!(
        r"(?x-u)\b(?:
          so|because|means|causes?|causing|leads?\ to|yet|never|anyone|should|please|needs?\ to|instead|missing
        | drops?|dropped|loses?|lost|bypass\w*|overflow\w*|panics?|hangs?|undefined|unhandled|unchecked|xss|csrf
        | ",
        defect_noun!(),
        r")\b"
    ));
    arguing.is_match(words)
}
