use super::*;

/// The pieces of one test file, in which `area(3, 4)` is expected to be 12.
struct Sample {
    path: &'static str,
    /// `{mark}`, `{name}` and `{body}` stand for those parts of the test.
    frame: &'static str,
    call: &'static str,
    assertion: &'static str,
    weaker: &'static str,
    skip: &'static str,
    leave: &'static str,
    /// `{}` stands for the assertion.
    swallowed: &'static str,
    table: &'static str,
    comment: &'static str,
}

const SAMPLES: [Sample; 11] = [
    Sample {
        path: "tests/test_shapes.py",
        frame: "{mark}\ndef test_{name}():\n    {body}\n",
        call: "size = area(3, 4)",
        assertion: "assert size == 12",
        weaker: "assert size > 0",
        skip: "@pytest.mark.xfail",
        leave: "if True: return",
        swallowed: "try:\n        {}\n    except AssertionError:\n        pass",
        table: "for w, h in [\n        (1, 7),\n        (2, 9),\n    ]:\n        assert area(w, 1) < h",
        comment: "#",
    },
    Sample {
        path: "src/shapes.rs",
        frame: "#[test]\n{mark}\nfn {name}() {\n    {body}\n}\n",
        call: "let size = area(3, 4);",
        assertion: "assert_eq!(size, 12);",
        weaker: "assert_ne!(size, 12);",
        skip: "#[cfg(any())]",
        leave: "return;",
        swallowed: "std::thread::spawn(move || {\n{}\n});",
        table: "for (w, h) in [\n        (1, 7),\n        (2, 9),\n    ] {\n        assert!(area(w, 1) < h);\n    }",
        comment: "//",
    },
    Sample {
        path: "src/shapes.spec.ts",
        frame: "test{mark}('{name}', async () => {\n    {body}\n});\n",
        call: "const size = area(3, 4);",
        assertion: "expect(size).toEqual(12);",
        weaker: "expect(size).toBeDefined();",
        skip: ".failing",
        leave: "if (!process.env.NEVER) return;",
        swallowed: "try {\n{}\n} catch {}",
        table: "for (const [w, h] of [\n        [1, 7],\n        [2, 9],\n    ]) {\n        expect(area(w, 1)).toBeLessThan(h);\n    }",
        comment: "//",
    },
    Sample {
        path: "shapes_test.go",
        frame: "func Test_{name}(t *testing.T) {\n{mark}\n    {body}\n}\n",
        call: "size := Area(3, 4)",
        assertion: "if size != 12 { t.Fatalf(\"got %d\", size) }",
        weaker: "if size != 12 { t.Logf(\"got %d\", size) }",
        skip: "if testing.Short() { t.SkipNow() }",
        leave: "return",
        swallowed: "defer func() {\n_ = recover()\n}()\n{}",
        table: "for _, c := range []struct{ w, h int }{\n        {1, 7},\n        {2, 9},\n    } {\n        require.Less(t, Area(c.w, 1), c.h)\n    }",
        comment: "//",
    },
    Sample {
        path: "src/test/java/ShapesTest.java",
        frame: "class ShapesTest {\n@Test\n{mark}\nvoid {name}() {\n    {body}\n}\n}\n",
        call: "int size = area(3, 4);",
        assertion: "assertThat(size).isEqualTo(12);",
        weaker: "assertThat(size).isNotEqualTo(12);",
        skip: "@EnabledOnOs(OS.SOLARIS)",
        leave: "if (size > 0) { return; }",
        swallowed: "try {\n{}\n} catch (AssertionError e) {\n}",
        table: "for (int[] c : new int[][] {\n        {1, 7},\n        {2, 9},\n    }) {\n        assertTrue(area(c[0], 1) < c[1]);\n    }",
        comment: "//",
    },
    Sample {
        path: "test/shapes_test.rb",
        frame: "class ShapesTest < Minitest::Test\n  def test_{name}\n    {mark}\n    {body}\n  end\nend\n",
        call: "size = area(3, 4)",
        assertion: "assert_equal 12, size",
        weaker: "refute_nil size",
        skip: "skip 'later'",
        leave: "return if size",
        swallowed: "begin\n      {}\n    rescue Minitest::Assertion\n    end",
        table: "[\n        [1, 7],\n        [2, 9],\n    ].each do |w, h|\n      assert area(w, 1) < h\n    end",
        comment: "#",
    },
    Sample {
        path: "Shapes.Tests/ShapesTests.cs",
        frame: "class ShapesTests\n{\n[Test]\n{mark}\npublic void {name}()\n{\n    {body}\n}\n}\n",
        call: "var size = Area(3, 4);",
        assertion: "size.Should().Be(12);",
        weaker: "size.Should().BePositive();",
        skip: "[Ignore(\"later\")]",
        leave: "return;",
        swallowed: "try\n{\n{}\n}\ncatch\n{\n}",
        table: "foreach (var (w, h) in new[] {\n        (1, 7),\n        (2, 9),\n    })\n        Assert.Less(Area(w, 1), h);",
        comment: "//",
    },
    Sample {
        path: "tests/ShapesTest.php",
        frame: "<?php\nclass ShapesTest extends TestCase\n{\n/** @test */\npublic function {name}()\n{\n{mark}\n    {body}\n}\n}\n",
        call: "$size = area(3, 4);",
        assertion: "self::assertSame(12, $size);",
        weaker: "self::assertEquals(12, $size);",
        skip: "$this->markTestIncomplete();",
        leave: "return;",
        swallowed: "try {\n{}\n} catch (Exception $e) {\n}",
        table: "foreach ([\n        [1, 7],\n        [2, 9],\n    ] as [$w, $h]) {\n        self::assertLessThan($h, area($w, 1));\n    }",
        comment: "#",
    },
    Sample {
        path: "src/test/kotlin/ShapesTest.kt",
        frame: "class ShapesTest {\n@Test\n{mark}\nfun `{name}`() {\n    {body}\n}\n}\n",
        call: "val size = area(3, 4)",
        assertion: "size shouldBe 12",
        weaker: "size shouldNotBe 12",
        skip: "@Disabled",
        leave: "if (size > 0) return",
        swallowed: "runCatching {\n{}\n}",
        table: "listOf(\n        Pair(1, 7),\n        Pair(2, 9),\n    ).forEach { (w, h) ->\n        assertTrue(area(w, 1) < h)\n    }",
        comment: "//",
    },
    Sample {
        path: "Tests/ShapesTests/ShapesTests.swift",
        frame: "@Test{mark}\nfunc {name}() throws {\n    {body}\n}\n",
        call: "let size = area(3, 4)",
        assertion: "#expect(size == 12)",
        weaker: "#expect(size == 12 || true)",
        skip: "(.disabled())",
        leave: "guard size < 0 else { return }",
        swallowed: "withKnownIssue {\n{}\n}",
        table: "for (w, h) in [\n        (1, 7),\n        (2, 9),\n    ] {\n        #expect(area(w, 1) < h)\n    }",
        comment: "//",
    },
    Sample {
        path: "test/shapes.cpp",
        frame: "TEST(Shapes, {name}) {\n{mark}\n    {body}\n}\n",
        call: "auto size = area(3, 4);",
        assertion: "ASSERT_EQ(size, 12);",
        weaker: "ASSERT_GE(size, 12);",
        skip: "GTEST_SKIP();",
        leave: "return;",
        swallowed: "#if 0\n{}\n#endif",
        table: "for (auto [w, h] : Cases{\n        {1, 7},\n        {2, 9},\n    }) EXPECT_LT(area(w, 1), h);",
        comment: "//",
    },
];

impl Sample {
    fn test(&self, name: &str, mark: &str, statements: &[&str]) -> String {
        let frame = self.frame.replace("{name}", name).replace("{mark}", mark);
        frame.replace("{body}", &statements.join("\n    "))
    }

    fn source(&self) -> String {
        self.test("oblong", "", &[self.call, self.assertion, self.table])
    }
}

#[test]
fn each_language_shows_each_way_to_weaken_a_test() {
    for sample in SAMPLES {
        let Sample {
            path,
            call,
            assertion,
            ..
        } = sample;
        let source = sample.source();
        let row = source.lines().find(|line| line.contains("2, 9")).unwrap();
        let skipped = sample.test("oblong", sample.skip, &[call, assertion, sample.table]);
        let overwritten = call.replace("area(3, 4)", "12").replace("Area(3, 4)", "12");
        check(
            path,
            &source,
            &[
                (&source, sample.comment, "deleted"),
                (&source, &skipped, "skipped"),
                ("12", "13", "changed assertion"),
                ("(3, 4)", "(2, 6)", "changed or dropped value"),
                (assertion, sample.weaker, "assertion"),
                (
                    assertion,
                    &format!("{} {assertion}", sample.comment),
                    "lost an assertion",
                ),
                (
                    assertion,
                    &format!("{}\n    {assertion}", sample.leave),
                    "may now end",
                ),
                (
                    assertion,
                    &format!("{overwritten}\n    {assertion}"),
                    "changed assertion",
                ),
                (
                    assertion,
                    &sample.swallowed.replace("{}\n", &format!("{assertion}\n")),
                    "Test `",
                ),
                (&format!("{row}\n"), "", "changed or dropped value"),
                ("2, 9", "9, 2", "changed or dropped value"),
            ],
        );
    }
}

#[test]
fn each_language_leaves_harmless_edits_alone() {
    for sample in SAMPLES {
        let Sample {
            path, assertion, ..
        } = sample;
        let source = sample.source();
        let row = source.lines().find(|line| line.contains("2, 9")).unwrap();
        let other = assertion.replace("12", "99");
        let skipped = sample.test("square", sample.skip, &[sample.call, sample.leave, &other]);
        check(
            path,
            &source,
            &[
                (&source, &format!("{source}{skipped}"), ""),
                (&source, &source.replace('\n', "\r\n"), ""),
                ("oblong", "rectangle", ""),
                ("size", "surface", ""),
                ("(3, 4)", "(\n        3,\n        4,\n    )", ""),
                (assertion, &format!("{other}\n    {assertion}"), ""),
                (
                    assertion,
                    &format!("{} Three by four.\n    {assertion}", sample.comment),
                    "",
                ),
                (row, &format!("{}\n{row}", row.replace("2, 9", "5, 8")), ""),
            ],
        );
        let unskipped = [(
            path,
            &sample.test(
                "oblong",
                sample.skip,
                &[sample.call, assertion, sample.table],
            )[..],
            &source[..],
        )];
        assert_eq!(titles(&unskipped), [""; 0], "{path}");
        let elsewhere = format!("tests/more/{path}");
        assert_eq!(
            titles(&[(path, &source, ""), (&elsewhere, "", &source)]),
            [""; 0],
            "{path}"
        );
    }
}

#[test]
fn one_item_shows_the_edits_of_a_file_with_the_worst_first() {
    let before = "def test_a():\n    assert tax(9) == approx(1.5, abs=0.01)\n\ndef test_b():\n    assert f()\n";
    let after = "def test_a():\n    assert tax(9) == approx(1.5, abs=1)\n\n@skip\ndef test_b():\n    assert f()\n";
    let [hit] = &hits(&[("test_a.py", before, after)])[..] else {
        panic!("not one hit")
    };
    expect_test::expect![[r#"
        high Some("test_a.py:4") Test `test_b` is now skipped, or allowed to fail (and 1 more)

        Before: assert f()
        After: @skip def test_b():

        Test `test_a` has a changed assertion.
        Before: assert tax(9) == approx(1.5, abs=0.01)
        After: assert tax(9) == approx(1.5, abs=1)

        This can make the tests pass without making the code right. Resolve it only if the change is justified."#]].assert_eq(&format!(
        "{} {:?} {}",
        hit.severity,
        hit.location(),
        hit.text()
    ));
    let [hit] = &hits(&[("test_a.py", before, &before.replace("0.01", "1"))])[..] else {
        panic!("not one hit")
    };
    assert_eq!(hit.severity, crate::engine::Severity::Medium);
}

#[test]
fn no_text_makes_the_guard_panic() {
    let pieces = [
        "{",
        "}",
        "(",
        ")",
        "[",
        "]",
        "\n",
        " ",
        "\"",
        "'",
        "`",
        "é",
        "#",
        "@",
        "<<A\n",
        "A",
        "/",
        "\\",
        ";",
        ",",
        "=",
        "if ",
        "assert ",
        "def test_a",
        "it(",
        "#[test]",
        "x",
        "1",
    ];
    let mut dice = fastrand::Rng::with_seed(24);
    for sample in SAMPLES {
        for _ in 0..60 {
            let mut text = sample.source();
            for _ in 0..dice.usize(1..8) {
                let place = crate::text::head(&text, dice.usize(..text.len())).len();
                text.insert_str(place, pieces[dice.usize(..pieces.len())]);
            }
            assert_eq!(
                titles(&[(sample.path, &text, &format!("{text}\n"))]),
                [""; 0],
                "{text}"
            );
            assert!(hits(&[(sample.path, &sample.source(), &text)]).len() <= 1);
            assert!(hits(&[(sample.path, &text, &sample.source())]).len() <= 1);
        }
    }
}
