//! Projects that are built with CMake, Meson, Autotools or Make alone.

use crate::gate::detect::tree::Tree;
use crate::text::pattern;

pub fn tests(tree: &Tree<'_>) -> Vec<String> {
    // A project may keep sources in a folder of the usual name.
    let is_taken = tree.below("build").next().is_some();
    let output = if is_taken { "_build" } else { "build" };
    let built = [cmake(tree, output), meson(tree, output), autotools(tree)];
    let made = ["make test", "make check"].map(String::from);
    built.into_iter().flatten().chain(made).collect()
}

fn cmake(tree: &Tree<'_>, output: &str) -> Option<String> {
    let top = tree.file("", "CMakeLists.txt")?;
    let enables_tests = pattern!(r"(?im-u)^[ \t]*(enable_testing *\(|include *\( *CTest)");
    // CTest sees only the tests at and below the folder that enables them.
    let tested = ["", "/tests", "/test"]
        .into_iter()
        .find(|folder| enables_tests.is_match(tree.text(folder, "CMakeLists.txt")))?;
    let option =
        pattern!(r"(?m)^[ \t]*(?:option|OPTION|cmake_dependent_option) *\(\s*([A-Za-z0-9_]+)");
    let switches_tests_on = pattern!(
        r"(?i-u)^([a-z0-9]+_)?((build|enable|with)_?)?(unit_?)?test(s|ing)?$|_(build|enable|with)_(unit_?)?test(s|ing)?$"
    );
    let mut options = String::new();
    for found in option.captures_iter(top) {
        let flag = format!(" -D{}=ON", &found[1]);
        let is_negative = pattern!("(?i-u)(^|_)(no|skip|disable)_").is_match(&found[1]);
        if switches_tests_on.is_match(&found[1]) && !is_negative && !options.contains(&flag) {
            options += &flag;
        }
    }
    Some(format!(
        "cmake -S . -B {output}{options} && cmake --build {output} --parallel 4 && \
         ctest --test-dir {output}{tested} --output-on-failure --no-tests=error"
    ))
}

fn meson(tree: &Tree<'_>, output: &str) -> Option<String> {
    let has_tests =
        pattern!(r"(?-u)\btest *\(|subdir *\('test").is_match(tree.text("", "meson.build"));
    has_tests.then(|| format!("meson setup {output} && meson test -C {output}"))
}

fn autotools(tree: &Tree<'_>) -> Option<String> {
    let has_tests =
        pattern!(r"TESTS|check_|check-local|SUBDIRS.*test").is_match(tree.text("", "Makefile.am"));
    has_tests.then(|| "autoreconf -i && ./configure && make && make check".into())
}
