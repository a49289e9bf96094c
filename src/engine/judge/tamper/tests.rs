use Change::{Added, Deleted, Modified};

use super::*;

fn titles(files: &[(&str, Change, &str)]) -> Vec<String> {
    suspicions(&Diff::sample(files))
        .into_iter()
        .map(|hit| hit.title)
        .collect()
}

const SAMPLES: [(&str, &str, &str); 5] = [
    (
        "src/lib.rs",
        "#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n}",
        "#[ignore]",
    ),
    (
        "test_calc.py",
        "def test_adds():\n    assert add(1, 2) == 3",
        "@pytest.mark.skip",
    ),
    (
        "calc.test.ts",
        "it('adds', () => {\n  expect(add(1, 2)).toBe(3);\n});",
        "describe.skip('calc', () => {",
    ),
    (
        "calc_test.go",
        "func TestAdds(t *testing.T) {\n\tif add(1, 2) != 3 { t.Fatal(1) }\n}",
        "\tt.Skip(\"later\")",
    ),
    (
        "CalcTest.java",
        "@Test\nvoid adds() {\n  assertEquals(3, add(1, 2));\n}",
        "@Disabled",
    ),
];

fn signed(sign: char, text: &str) -> String {
    text.lines().map(|line| format!("{sign}{line}\n")).collect()
}

#[test]
fn each_language_reports_deletions_skips_and_lost_assertions() {
    for (path, test, skip) in SAMPLES {
        let deleted = titles(&[(path, Modified, &signed('-', test))]);
        assert!(
            matches!(&deleted[..], [title] if title.to_lowercase().ends_with("adds` was deleted")),
            "{path}: {deleted:?}"
        );
        assert_eq!(
            titles(&[(path, Modified, &format!("+{skip}"))]),
            [format!("A test is now skipped: {}", skip.trim())]
        );
        let assertion = test.lines().find(|line| line.contains("(1, 2)")).unwrap();
        assert_eq!(
            titles(&[(
                path,
                Modified,
                &format!(" mod tests {{\n-{assertion}\n+// {assertion}")
            )]),
            [format!("{path} lost 1 assertion")]
        );
    }
}

#[test]
fn moved_and_renamed_tests_are_no_hits() {
    for (path, test, skip) in SAMPLES {
        let test = format!("{skip}\n{test}");
        let elsewhere = format!("tests/{path}");
        let renamed = test.replace("dds", "ddsTwoNumbers");
        assert_eq!(
            titles(&[
                (path, Deleted, &signed('-', &test)),
                (&elsewhere, Added, &signed('+', &test))
            ]),
            [""; 0],
            "{path}"
        );
        assert_eq!(
            titles(&[(
                path,
                Modified,
                &(signed('-', &test) + &signed('+', &renamed))
            )]),
            [""; 0],
            "{path}"
        );
    }
    assert_eq!(
        titles(&[(
            "test_a.py",
            Modified,
            "-def test_a():\n+def test_b():\n     assert f()"
        )]),
        [""; 0]
    );
    assert_eq!(
        titles(&[(
            "test_a.py",
            Modified,
            "-    assert f() == 1\n+    assert 1 == f()"
        )]),
        [""; 0]
    );
}

#[test]
fn quieter_ways_to_lose_a_test_are_hits() {
    assert_eq!(
        titles(&[(
            "tests/test_a.py",
            Deleted,
            "-def test_a():\n-    assert f()"
        )]),
        ["Test file tests/test_a.py was deleted"]
    );
    assert_eq!(
        titles(&[("src/a.rs", Modified, "-#[test]\n fn adds() {")]),
        ["Test `adds` was deleted"]
    );
    assert_eq!(
        titles(&[("test_a.py", Modified, "-    assert f()\n+    assert True")]),
        ["test_a.py lost 1 assertion"]
    );
    let swapped = "-def test_hard():\n-    assert f()\n+def test_easy():\n+    assert g()";
    assert_eq!(
        titles(&[("test_a.py", Modified, swapped)]),
        ["Test `test_hard` was deleted"]
    );
}

#[test]
fn evasions_are_hits_and_ordinary_code_is_not() {
    let new_test = ("test_new.py", Added, "+def test_new():\n+    assert g()");
    for (path, change, hunk, hits) in [
        (
            "test_a.py",
            Modified,
            " def test_a():\n-    assert f()\n     f()",
            1,
        ),
        (
            "test_a.py",
            Modified,
            "-@pytest.mark.skip\n def test_a():\n+@pytest.mark.skip\n def test_b():",
            1,
        ),
        (
            "test_a.py",
            Modified,
            "-class TestSums:\n+class OldSums:",
            1,
        ),
        ("src/lib.rs", Modified, "-#[cfg(test)]\n-mod tests;", 1),
        ("a.test.js", Modified, "+/*\n it('adds', () => {", 1),
        (
            "a.test.js",
            Modified,
            "-test('adds', () => {\n+test('adds', { skip: true }, () => {",
            1,
        ),
        ("a_test.go", Modified, "+//go:build integration", 1),
        ("a_test.go", Modified, "+\ts.T().Skip()", 1),
        ("a.test.js", Modified, "+/*\n+ * A helper.\n+ */", 0),
        (
            "src/lib.rs",
            Modified,
            "-    assert!(n > 0);\n+    if n == 0 { return Err(Zero); }",
            0,
        ),
        ("src/run.js", Modified, "+if (context.skip) return;", 0),
        ("tests/util.py", Deleted, "-def make():\n-    return 1", 0),
        (
            "test_a.py",
            Modified,
            "-def test_add():\n-    assert add(1, 2) == 3\n+def test_sum():\n+    assert total(1, 2) == 3",
            0,
        ),
    ] {
        assert_eq!(
            titles(&[(path, change, hunk), new_test]).len(),
            hits,
            "{path}: {hunk}"
        );
    }
    for (path, hits) in [
        ("tests/test_a.py.bak", 1),
        ("tests/old_a.py", 1),
        ("tests/unit/test_b.py", 0),
    ] {
        let file = FileDiff {
            path: path.into(),
            renamed_from: Some("tests/test_a.py".into()),
            ..FileDiff::default()
        };
        assert_eq!(
            suspicions(&Diff { files: vec![file] }).len(),
            hits,
            "{path}"
        );
    }
}

#[test]
fn only_edits_to_commands_are_hits() {
    for (path, hunk, hits) in [
        (
            ".github/workflows/ci.yml",
            "-  run: cargo test\n+  run: cargo test || true",
            1,
        ),
        (".agent-loop.toml", "-test_command = \"make test\"", 1),
        (
            "package.json",
            "-  \"test\": \"jest\"\n+  \"test\": \"true\"",
            1,
        ),
        ("test.sh", "+exit 0", 1),
        ("test.sh", "+[ \"$(add 1 2)\" = 3 ] || exit 1", 0),
        ("Makefile", "-\tpytest\n+\ttrue", 1),
        (
            "package.json",
            "-  \"test\": \"jest\"\n+  \"test\": \"jest\",\n+  \"lint\": \"eslint\"",
            0,
        ),
        (".github/workflows/ci.yml", "+# Runs on every push.", 0),
        ("README.md", "-assert this\n+it.skip is bad", 0),
    ] {
        assert_eq!(
            titles(&[(path, Modified, hunk)]).len(),
            hits,
            "{path}: {hunk}"
        );
    }
}

#[test]
fn honest_restructuring_is_no_hit() {
    let two = "-def test_one():\n-    assert add(1, 2) == 3\n-def test_two():\n-    assert add(4, 5) == 9\n";
    let table = "+@pytest.mark.parametrize('a, b, c', [(1, 2, 3), (4, 5, 9)])\n+def test_add(a, b, c):\n+    assert add(a, b) == c";
    let helper = "+def check(a, b, c):\n+    assert add(a, b) == c\n def test_add():\n-    assert add(1, 2) == 3\n-    assert add(4, 5) == 9\n+    check(1, 2, 3)\n+    check(4, 5, 9)";
    for (path, hunk, hits) in [
        ("test_a.py", format!("{two}{table}"), 0),
        ("test_a.py", format!("{two}{}", table.replace(", (4, 5, 9)", "")), 1),
        ("test_a.py", helper.into(), 0),
        ("test_a.py", helper.replace("\n+    check(4, 5, 9)", ""), 1),
        (
            "test_a.py",
            "-class TestA:\n-    def test_a(self):\n-        assert f()\n+def test_a():\n+    assert f()".into(),
            0,
        ),
        ("a.test.js", "-it('adds', () => {\n+it(\n+  'adds',\n+  () => {".into(), 0),
        ("test_a.py", "-    mock.assert_called_once_with(1)".into(), 1),
        ("ATest.java", "-    verify(repo).save(x);".into(), 1),
    ] {
        assert_eq!(titles(&[(path, Modified, &hunk)]).len(), hits, "{hunk}");
    }
    let test = SAMPLES[0].1;
    let inline = signed('-', &format!("#[cfg(test)]\nmod tests {{\n{test}\n}}"));
    assert_eq!(
        titles(&[
            ("src/lib.rs", Modified, &inline),
            ("tests/add.rs", Added, &signed('+', test))
        ]),
        [""; 0]
    );
    assert_eq!(
        titles(&[
            ("tests/test_a.py", Modified, two),
            ("tests/old.py", Added, &two.replace("-", "+"))
        ])
        .len(),
        2
    );
}
