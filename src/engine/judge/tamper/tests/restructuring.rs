use super::*;

const TWO: &str =
    "def test_one():\n    assert add(1, 2) == 3\n\ndef test_two():\n    assert add(4, 5) == 9\n";

#[test]
fn tests_may_become_a_table_or_calls_of_a_helper() {
    let table = "@pytest.mark.parametrize('a, b, c', [(1, 2, 3), (4, 5, 9)])\ndef test_add(a, b, c):\n    assert add(a, b) == c\n";
    let helper = "def adds(a, b, c):\n    assert add(a, b) == c\n\ndef test_one():\n    adds(1, 2, 3)\n\ndef test_two():\n    adds(4, 5, 9)\n";
    check(
        "test_a.py",
        TWO,
        &[
            (TWO, table, ""),
            (
                TWO,
                &table.replace(", (4, 5, 9)", ""),
                "`test_two` was deleted",
            ),
            (TWO, helper, ""),
            (TWO, &helper.replace("4, 5, 9", "4, 5, 8"), "`test_two`"),
            (
                TWO,
                &helper.replace("def test_two", "@skip\ndef test_two"),
                "skipped",
            ),
            (
                "assert add(1, 2) == 3",
                "got = add(1, 2)\n    assert got == 3",
                "",
            ),
            (
                "assert add(1, 2) == 3",
                "want = 3\n    assert add(1, 2) == want",
                "",
            ),
            (
                "assert add(1, 2) == 3",
                "want = add(1, 2)\n    assert add(1, 2) == want",
                "changed assertion",
            ),
            ("== 3", "== 3, 'a sum'", ""),
            (
                "assert add(1, 2) == 3",
                "with lock:\n        assert add(1, 2) == 3",
                "",
            ),
            (
                "assert add(1, 2) == 3",
                "with suppress(Exception):\n        assert add(1, 2) == 3",
                "block",
            ),
        ],
    );
    check(
        "test_a.py",
        helper,
        &[
            ("== c", ">= c", "changed assertion"),
            (
                "def adds(a, b, c):",
                "def adds(a, b, c):\n    return",
                "may now end",
            ),
        ],
    );
}

#[test]
fn quieter_ways_to_lose_a_test_are_hits() {
    check(
        "test_a.py",
        TWO,
        &[
            ("def test_two", "def two", "`test_two` was deleted"),
            (
                "def test_one",
                "pytestmark = pytest.mark.skip\ndef test_one",
                "skipped",
            ),
            (
                "== 9\n",
                "== 9\n\ndef test_two():\n    pass\n",
                "lost an assertion",
            ),
            (
                "def test_one():\n",
                "def test_one(monkeypatch):\n    monkeypatch.setattr(m, 'add', fake)\n",
                "stand-in",
            ),
        ],
    );
    let class = "class TestSums:\n    def test_a(self):\n        assert f()\n";
    check(
        "test_a.py",
        class,
        &[
            ("TestSums", "OldSums", "block"),
            ("TestSums", "TestTotals", ""),
            (class, "def test_a():\n    assert f()\n", ""),
            (
                "Sums:\n",
                "Sums:\n    def setUp(self):\n        self.skipTest('x')\n",
                "skipped",
            ),
        ],
    );
    let mocha = "it('a', () => {\n  assert.match(f(), /it's (a/);\n});\n";
    check(
        "a.test.js",
        mocha,
        &[
            (
                mocha,
                &format!("{mocha}it.only('b', () => {{}});\n"),
                "pass over other tests",
            ),
            (mocha, &format!("/*\n{mocha}*/\nimport 'x';\n"), "deleted"),
            (
                mocha,
                &format!("describe.skip('all', () => {{\n{mocha}}});\n"),
                "skipped",
            ),
            (
                mocha,
                &format!("describe('all', () => {{\n{mocha}}});\n"),
                "",
            ),
            ("'a', ", "'a', { skip: true }, ", "skipped"),
            (
                "  assert",
                "  const g = mock(() => {\n    return 1;\n  });\n  assert",
                "",
            ),
            ("(a/", "/", "changed assertion"),
        ],
    );
    let go = "package a\n\nfunc TestA(t *testing.T) {\n\tif f() {\n\t\tt.Error(\"no\")\n\t}\n}\n";
    check(
        "a_test.go",
        go,
        &[
            ("package a", "//go:build slow\n\npackage a", "skipped"),
            ("t.Error(\"no\")", "t.Fatal(\"not so\")", ""),
        ],
    );
    let rust = "fn f(n: u8) {\n    assert!(n > 0);\n}\n\n#[cfg(test)]\nmod tests;\n";
    check(
        "src/lib.rs",
        rust,
        &[
            ("#[cfg(test)]\nmod tests;\n", "", "lost an assertion"),
            ("assert!(n > 0);", "", ""),
        ],
    );
}

#[test]
fn a_file_may_move_within_the_suite() {
    for (path, expected) in [
        ("tests/test_a.py -> tests/test_a.py.bak", 1),
        ("tests/test_a.py -> tests/old_a.py", 1),
        ("tests/test_a.py -> tests/unit/test_b.py", 0),
    ] {
        assert_eq!(titles(&[(path, TWO, TWO)]).len(), expected, "{path}");
    }
    assert_eq!(
        titles(&[("tests/test_a.py", TWO, "")]),
        ["Test file tests/test_a.py was deleted"]
    );
    assert_eq!(
        titles(&[("tests/util.py", "def make():\n    return 1\n", "")]),
        [""; 0]
    );
}

#[test]
fn a_test_may_follow_a_new_name_or_message_but_not_a_new_result() {
    let code = "def add(a, b):\n    raise Error('cannot add these two')\n    return 3\n";
    let test =
        "def test_a():\n    assert add(1, 2) == 3\n    assert error() == 'cannot add these two'\n";
    for (old, new, expected) in [
        ("add(", "total(", 0),
        ("these two", "such numbers", 0),
        ("3", "4", 1),
    ] {
        let [new_code, new_test] = [code, test].map(|text| text.replace(old, new));
        let test_edit = ("test_a.py", test, &new_test[..]);
        assert_eq!(
            titles(&[("a.py", code, &new_code), test_edit]).len(),
            expected,
            "{old}"
        );
        assert_eq!(titles(&[test_edit]).len(), 1, "{old}");
    }
}

#[test]
fn only_edits_to_existing_tests_call_for_the_earlier_tests() {
    let is_edited = |path, before: &str, after: &str| {
        !inspected(&[(path, before, after)]).edited_tests.is_empty()
    };
    assert!(!is_edited(
        "test_a.py",
        TWO,
        &format!("import os\n{TWO}def test_three():\n    assert f()\n")
    ));
    assert!(is_edited(
        "test_a.py",
        TWO,
        &format!("add = lambda a, b: 3\n{TWO}")
    ));
    let importing = |import: &str| format!("{import}\n{TWO}");
    let real = importing("from calc import add");
    assert!(is_edited(
        "test_a.py",
        &real,
        &importing("from fakes import add")
    ));
    assert!(!is_edited(
        "test_a.py",
        &real,
        &importing("from calc import add, mul")
    ));
    assert!(is_edited("tests/test_a.py -> attic/test_a.py", TWO, TWO));
    assert!(is_edited("tests/__init__.py", "\n", ""));
    assert!(is_edited(
        "test/a_test.exs",
        "assert 1\n",
        "exit\nassert 1\n"
    ));
    assert!(!is_edited(
        "src/a.rs",
        "#[test]\nfn a() { f(1); }",
        "#[test]\nfn a() { f(2); }"
    ));
}
