//! What test frameworks call their tests, assertions and skips.
//!
//! Each pattern is matched against a statement's shape: its tokens with a space between them, and `""` for each string.

use crate::text::pattern;

pub fn declares_test(shape: &str) -> bool {
    pattern!(concat!(
        r"(?-u)\b(def|function|func|void) test\w* ?|^func (\( [ -~]* \) )?(Test|Fuzz|Example)([A-Z_0-9]\w*)? \(",
        r"|^test_\w+ \( \)|^(t \. )?[xf]?(it|test|specify|scenario)( \. \w+)* (\(|\x22|do\b|\{)|^Deno \. test\b",
        r"|# \[ (\w+ :: )*(test|rstest|test_case|Test)\b|@ (\w+ \. )*(test|Test|ParameterizedTest|RepeatedTest|TestFactory)\b",
        r"|(^|\] )\[ (\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|(Data)?TestMethod)\b",
        r"|^((TYPED_)?TEST(_[FP])?|(TEMPLATE_)?TEST_CASE(_\w+)?|SCENARIO|BOOST_\w+_TEST_CASE) \(",
    ))
    .is_match(shape)
}

/// A block that only gives a name to the tests or steps in it.
pub fn is_group(shape: &str) -> bool {
    pattern!(concat!(
        r"(?-u)^(RSpec \. )?[xf]?(describe|context|suite|feature|group)\b|^(await )?\w+ \. (Run|test|step|describe) \(",
        r"|^(SECTION|SUBCASE|GIVEN|WHEN|THEN) \(",
    ))
    .is_match(shape)
}

pub fn declares_function(shape: &str) -> bool {
    pattern!(r"(?-u)\b(def|fn|func|function|fun|void|Task|static|private|class|macro_rules)\b")
        .is_match(shape)
}

pub fn is_import(shape: &str) -> bool {
    pattern!(concat!(
        r"(?-u)^(import|package|namespace|(pub )?use|using \w|from [ .\w]+ import|# include|require(_relative|_once)? \x22)",
        r"|= require \( \x22\x22 \)",
    ))
    .is_match(shape)
}

pub fn asserts(shape: &str) -> bool {
    let assertion = pattern!(concat!(
        r"(?-u)\b(\w*_|XCT)?(?i:assert|refute)\w* (?u:[^=])|\b(EXPECT|REQUIRE|CHECK|BOOST_(CHECK|REQUIRE|TEST))(_\w+)? \(",
        r"|(^|(?u:[^.]) )expect( !)? [(\[{d]|\bexpect(s|Exception\w*|Output\w+|Type\w*|Error) [(<]|\bis_expected\b|^end \. (to|not_to)\b",
        r"|\b(should|Should)([A-Z_]\w*)? (?u:[^=:,)])|\. (must|wont)_\w+|^(await )?(verify|check)\w* \(|\. Verify\w* \(",
        r"|\b(require \. \w+|pytest \. (raises|warns)|# require) \(|^t \. (is|not|true|false|\w*[eE]qual|throws\w*) \(",
    ));
    assertion.is_match(shape) || fails(shape)
}

/// A statement that fails the test outright. The condition around it is what is checked.
pub fn fails(shape: &str) -> bool {
    pattern!(r"(?-u)^([tb] \. (Error|Fatal|Fail)\w*|((self|pytest|Assert) \. )?[fF]ail|XCTFail|panic !) \(|^exit 1$")
        .is_match(shape)
}

/// In the heading of a test, or of a block of tests: a mark that keeps a failure from counting.
pub fn skip_marks(shape: &str) -> usize {
    pattern!(concat!(
        r"(?-u)# (! )?\[ (ignore|should_panic|cfg_attr \( (?u:[^\]])*\bignore|cfg \( ((?u:[^t])|t(?u:[^e])|te(?u:[^s]))|Requires\w+)",
        r"|@ (\w+ \. )*(skip\w*|xfail|expectedFailure|flaky|Disabled\w*|Enabled\w*|Ignore\w*|build_constraint)\b",
        r"|\bmark \. (skip\w*|xfail)\b|[\[,] (Ignore|Explicit)\b|\b(Skip|expected) =|\bDISABLED_|\. disabled \(",
        r"|^x(it|test|describe|context|specify|scenario)\b|^\w+( \. \w+)* \. (skip\w*|runIf|todo|fail\w*|fixme)\b",
        r"|[,{] (: (skip|pending)\b|(skip|pending|todo) : (?u:[^f]))|-> (skip|todo) \(",
    ))
    .find_iter(shape)
    .count()
}

pub fn is_skip_word(word: &str) -> bool {
    pattern!(r"(?-u)^(skip(if|If|Unless)|xfail|cfg|cfg_attr|[dD]isabled\w*|Enabled\w*|Ignore|Explicit|Fact)$")
        .is_match(word)
}

/// A mark that makes the runner pass over every other test.
pub fn is_focused(shape: &str) -> bool {
    pattern!(r"(?-u)^(f(it|describe|context) [(\x22]|(it|test|describe|context|suite)( \. \w+)* \. only\b)")
        .is_match(shape)
}

/// A statement that skips the tests after it, or expects them to fail.
pub fn skips(shape: &str) -> bool {
    pattern!(concat!(
        r"(?-u)\. (Skip(f|Now)?|skipTest|importorskip|Ignore|Inconclusive|Pass) \(|\b(pytest|this|t|test|ctx) \. (skip|xfail|fixme) \(",
        r"|\b(SkipTest|XCTSkip\w*|XCTExpectFailure|withKnownIssue|GTEST_SKIP|SKIP|markTest(Skipped|Incomplete))\b",
        r"|\b(assume[A-Z]\w*|Assume \. \w+|Skip \. If\w*) \(|^(skip|pending|omit)( [(\x22]| if\b| unless\b|$)",
        r"|^pytestmark = [ -~]*\b(skip|xfail)|^__test__ = False|^@ build_constraint|^# ! \[ cfg \(",
    ))
    .is_match(shape)
}

/// A statement after which the rest of its function or loop does not run.
pub fn leaves(shape: &str) -> bool {
    pattern!(concat!(
        r"(?-u)^(return|continue|break)\b|^next( if\b| unless\b|$)|^if [ -~]* : (return|continue|break)\b",
        r"|^((sys|os|process|System) \. |(std :: )?process :: )?[eE]xit (\( )?0\b",
    ))
    .is_match(shape)
}

/// A statement that keeps a failure from reaching the runner.
pub fn swallows_failure(shape: &str) -> bool {
    pattern!(r"(?-u)^(catch|except|rescue)\b|\brecover \( \)|^set \+ e").is_match(shape)
}

/// A statement that puts a stand-in in the place of real code.
pub fn replaces_code(shape: &str) -> bool {
    pattern!(concat!(
        r"(?-u)\b(monkeypatch \. setattr|(mock|mocker) \. patch|(jest|vi) \. (mock|doMock)|mockStatic|mockkStatic)\b",
        r"|(^|@ |with )patch( \. object)? \(|^allow \( [A-Z][ -~]* receive\b|\bspyOn \( [ -~]* \. mock(Return|Resolved)Value",
    ))
    .is_match(shape)
}

pub fn is_condition(shape: &str) -> bool {
    pattern!(r"(?-u)^(# )?(if|ifdef|ifndef|elif|elsif|else|unless|guard)\b").is_match(shape)
}

pub fn is_loop(shape: &str) -> bool {
    pattern!(r"(?-u)^(for|foreach|while|loop)\b|\. (each\w*|forEach|for_each|ForEach)\b")
        .is_match(shape)
}

/// A heading that holds the cases of the tests under it.
pub fn has_cases(shape: &str) -> bool {
    pattern!(r"(?-u)\. each\b|\bparametrize \(|\bparams =").is_match(shape)
}

/// In the heading of a loop: something that takes only a part of the cases.
pub fn narrows(shape: &str) -> bool {
    pattern!(r"(?-u)\[ (\w+ )?(:|\. \.) |\. (?i:take|skip|slice|filter|first|drop|limit|prefix|where)\b|\bin \[ \]")
        .is_match(shape)
}

/// A block that runs its content at once, and lets a failure through.
pub fn runs_its_content(shape: &str) -> bool {
    let is_plain =
        pattern!(r"(?-u)^(async )?(with|using|try|begin|do|finally|ensure|unsafe|synchronized)\b");
    let hides_failure = pattern!(r"(?-u)\b(suppress|raises|assertRaises\w*)\b");
    is_group(shape)
        || is_loop(shape)
        || (is_plain.is_match(shape) && !hides_failure.is_match(shape))
}

/// A block that the framework runs around each test beside it, or that Go runs at the end of its function.
pub fn is_hook(shape: &str) -> bool {
    pattern!(r"(?-u)^(before\w*|defer)\b|\b(?i:set_?up)\w* \(|@ Before|\bautouse = True")
        .is_match(shape)
}

/// A variable or field that holds what a test expects.
pub fn names_expectation(shape: &str) -> bool {
    pattern!(r"(?-u)^(\w+ )*\$?(want|expected)\w* (:=|=|:) ").is_match(shape)
}

pub fn is_for_rust_tests(shape: &str) -> bool {
    pattern!(r"(?-u)# \[ cfg \( (all \( )?test\b").is_match(shape)
}

/// In Rust, the tests of a file run only while some module names it.
pub fn includes_rust_module(shape: &str) -> bool {
    pattern!(r"(?-u)\bmod \w+$").is_match(shape)
}
