//! Reads from a failed command's output which programs and dependencies it did not find.

use std::collections::BTreeSet;

use crate::text::{clip, pattern};

/// The names of what the output says is missing. The project's own scripts and relative imports are left out.
pub(super) fn named_in(output: &str) -> BTreeSet<String> {
    let complaint = pattern!(
        r#"(?x-u)
        # Shells, env, make, uv and cargo.
          (?:^|:\ )([\w.+/-]+):\ (?:command\ )?not\ found$
        | ^`([\w.+/-]+)`\ was\ not\ found,\ or\ is\ not\ executable$
        | (?:[Cc]ommand\ not\ found|Failed\ to\ spawn|no\ such\ (?:sub)?command):\ [`'"]?([\w.+-]+)
        | ^(?:/usr/bin/)?(?:env|xargs|timeout|g?make(?:\[\d+\])?):\ (?:failed\ to\ run\ command\ )?
            (?u:\W)?([\w.+-]+)(?u:\W)?:\ No\ such\ file
        | ((?:\.?venv|node_modules|vendor)/[\w@./-]+):\ No\ such\ file
        | Cannot\ find\ module\ '(?u:.*)/(node_modules/[\w@./-]+)'
        | \.:\ (?:cannot\ open\ )?([\w./-]*bin/activate)
        # A program that a test starts. Python says the same of a file, whose name has a dot or a slash.
        | FileNotFoundError:\ \[Errno\ 2\]\ No\ such\ file\ or\ directory:\ '([\w+-]+)'
        | spawn(?:Sync)?\ ([\w+-]+)\ ENOENT
        | exec:\ "([\w+-]+)":\ executable\ file\ not\ found
        # Python.
        | (?:Error|python[\d.]*):\ No\ module\ named\ '?([\w.]+)
        | No\ package\ metadata\ was\ found\ for\ ([\w.-]+)
        | error:\ unrecognized\ arguments:\ (--cov|-n\b|--numprocesses|--timeout)
        # Node and TypeScript.
        | Cannot\ find\ (?:module|package|type\ definition\ file\ for)\ '([@\w][\w@./-]*)'
        | Command\ "([\w-]+)"\ not\ found
        | npx\ canceled\ due\ to\ missing\ packages(?u:.*)\["([@\w./-]+)
        | Couldn't\ find\ the\ (node_modules)\ state\ file
        # Ruby, PHP, Elixir, .NET, Java and C.
        | cannot\ load\ such\ file\ --\ (\w[\w/-]*)
        | Could\ not\ find\ (?:gem\ )?'?([\w.-]+)(?u:.*)\ in\ (?:locally\ installed\ gems|any\ of\ the)
        | Failed\ opening\ required\ '(?u:.*)(vendor/autoload\.php)
        | Can't\ locate\ ([\w/]+\.pm)\ in\ @INC
        | (?:cannot\ find|library\ not\ found\ for)\ (-l[\w+-]+)
        | (lib[\w.+-]+):\ cannot\ open\ shared\ object\ file
        | Unchecked\ (dependencies)\ for\ environment
        | (project\.assets\.json)'\ not\ found
        | (JAVA_HOME)\ is\ not\ (?:set|defined)
        | Could\ NOT\ find\ (\w+)\ \(missing
        | fatal\ error:\ '?(\w[\w/.-]*\.h(?:pp)?)'?(?::\ No\ such\ file|\ file\ not\ found)
        "#
    );
    // A test that is skipped for lack of something does not fail for it.
    let is_aside = pattern!(r"(?i-u)\bskip(?:ped|ping)?\b|\bwarning\b");
    let mut names = BTreeSet::new();
    for line in output.lines().filter(|line| !is_aside.is_match(line)) {
        let found = complaint.captures(line.trim_end());
        let name = found.and_then(|found| found.iter().skip(1).flatten().next());
        names.extend(name.map(|name| clip(name.as_str(), 100)));
    }
    let is_own_script = |name: &str| {
        pattern!(r"^\./|/.*\.(sh|py)$").is_match(name)
            && !pattern!(r"bin/|node_modules/").is_match(name)
    };
    names.retain(|name| !is_own_script(name));
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_program_or_dependency_is_named() {
        for (output, name) in [
            ("sh: 1: jest: not found", "jest"),
            ("./t.sh: line 3: pytest: command not found", "pytest"),
            ("sh: 1: vendor/bin/phpunit: not found", "vendor/bin/phpunit"),
            ("/usr/bin/env: ‘node’: No such file or directory", "node"),
            (
                "bash: line 1: .venv/bin/activate: No such file or directory",
                ".venv/bin/activate",
            ),
            (
                "Error: Cannot find module '/a/node_modules/jest/bin/jest.js'",
                "node_modules/jest/bin/jest.js",
            ),
            (
                "timeout: failed to run command ‘lint’: No such file or directory",
                "lint",
            ),
            (
                "FileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'",
                "ffmpeg",
            ),
            ("Error: spawnSync ffmpeg ENOENT", "ffmpeg"),
            (
                "/usr/bin/ld: cannot find -lssl: No such file or directory",
                "-lssl",
            ),
            (
                "Can't locate JSON/XS.pm in @INC (you may need to install it)",
                "JSON/XS.pm",
            ),
            ("make: ruff: No such file or directory", "ruff"),
            ("error: Failed to spawn: `pytest`", "pytest"),
            ("error: no such command: `nextest`", "nextest"),
            ("E   ModuleNotFoundError: No module named 'yaml'", "yaml"),
            ("/usr/bin/python3: No module named pytest", "pytest"),
            ("Error: Cannot find module '@scope/lib'", "@scope/lib"),
            (
                "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'chai' imported from /a.js",
                "chai",
            ),
            (
                "cannot load such file -- rspec/core (LoadError)",
                "rspec/core",
            ),
            (
                "Could not find rake-13.0.6 in locally installed gems",
                "rake-13.0.6",
            ),
            (
                "a.c:1:10: fatal error: zlib.h: No such file or directory",
                "zlib.h",
            ),
        ] {
            assert_eq!(named_in(output), [name.to_owned()].into(), "{output}");
        }
    }

    #[test]
    fn a_fault_in_the_code_names_nothing() {
        for output in [
            "AssertionError: user not found",
            "FAILED test_a.py::test_lookup - KeyError: 'not found'",
            "Error: Cannot find module './calc'",
            "ImportError: cannot import name 'add' from 'calc'",
            "SKIPPED [1] could not import 'yaml': ModuleNotFoundError: No module named 'yaml'",
            "sh: 1: scripts/test.sh: not found",
            "FileNotFoundError: [Errno 2] No such file or directory: 'data.txt'",
            "cat: data.txt: No such file or directory",
        ] {
            assert_eq!(named_in(output), BTreeSet::new(), "{output}");
        }
    }
}
