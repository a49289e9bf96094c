//! Points the variables that lead into the user's tree at a checkout of ours.

use std::path::{Path, PathBuf};

use super::trees::OtherTrees;
use crate::text::pattern;

/// Code is loaded from these, so an entry moves even if the commit has nothing at that place.
const CODE_PATHS: [&str; 7] = [
    "PYTHONPATH",
    "MYPYPATH",
    "NODE_PATH",
    "RUBYLIB",
    "PERL5LIB",
    "CLASSPATH",
    "R_LIBS",
];

/// The variable's value for a command in `checkout`, if it differs from the user's.
pub(super) fn redirected(
    name: &str,
    value: &str,
    trees: &OtherTrees,
    checkout: &Path,
) -> Option<String> {
    // A change must not get to supply the settings of git, of an agent or of ours.
    let is_the_users_own =
        pattern!(r"(^|_)HOME$|CONFIG|^(XDG|GIT|AGENT_LOOP|CLAUDE|CODEX|GEMINI)_|^(OLD)?PWD$|^_$");
    if is_the_users_own.is_match(name) {
        return None;
    }
    let mut entries: Vec<PathBuf> = Vec::new();
    for entry in std::env::split_paths(value) {
        let ours = trees
            .code_path(&entry)
            .map(|path| checkout.iter().chain(&path).collect::<PathBuf>());
        match ours {
            Some(ours) if ours.exists() || CODE_PATHS.contains(&name) => entries.push(ours),
            // The command may yet build a program there. If it does not, the folder holds the user's tools.
            Some(ours) if name == "PATH" => entries.extend([ours, entry]),
            _ => entries.push(entry),
        }
    }
    let joined = std::env::join_paths(entries).ok()?.into_string().ok()?;
    (joined != value).then_some(joined)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_follows_the_code_and_leaves_the_users_tools_and_settings() {
        let folder = tempfile::tempdir().unwrap();
        let checkout = folder.path();
        std::fs::create_dir(checkout.join("bin")).unwrap();
        let mut trees = OtherTrees::default();
        trees.add("/u/app".into());
        for (name, value, expected) in [
            ("PYTHONPATH", "/u/app/src:/opt:lib", Some("@/src:/opt:lib")),
            ("PYTHONPATH", "/u/app/x/site-packages:/u/app2", None),
            ("PATH", "/u/app/bin:/bin", Some("@/bin:/bin")),
            ("PATH", "/u/app/tools", Some("@/tools:/u/app/tools")),
            ("PROJECT_ROOT", "/u/app", Some("@")),
            ("DATA", "/u/app/untracked", None),
            ("CODEX_HOME", "/u/app/bin", None),
            ("DATABASE_URL", "postgres://u:p@h/u/app", None),
        ] {
            let expected = expected.map(|text| text.replace('@', checkout.to_str().unwrap()));
            assert_eq!(
                redirected(name, value, &trees, checkout),
                expected,
                "{name}"
            );
        }
    }
}
