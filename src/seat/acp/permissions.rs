//! Decides whether an agent may use a tool.

use std::path::{Component, Path, PathBuf};

use agent_client_protocol::v1::schema::{ToolCallContent, ToolCallUpdateFields, ToolKind};

/// The keys under which agents name a file in a tool's input.
const PATH_KEYS: [&str; 5] = ["path", "file_path", "filePath", "filepath", "fileName"];

/// What a role may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// It may also search the web.
    ReadAndSearch,
    /// It may edit its checkout, and run commands.
    Edit,
    Unrestricted,
}

/// What is known of one use of a tool.
#[derive(Debug, Clone, Default)]
pub(super) struct ToolUse {
    pub title: String,
    pub was_refused: bool,
    kind: ToolKind,
    paths: Vec<PathBuf>,
}

impl ToolUse {
    pub fn edits(&self) -> bool {
        matches!(
            self.kind,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move
        )
    }

    /// An update holds only what has changed. A permission request may call a tool `other` that was announced as an edit.
    pub fn update(&mut self, fields: &ToolCallUpdateFields) {
        if let Some(title) = &fields.title {
            self.title.clone_from(title);
        }
        if let Some(kind) = fields.kind
            && kind != ToolKind::Other
        {
            self.kind = kind;
        }
        let mut paths: Vec<PathBuf> = Vec::new();
        let locations = fields.locations.iter().flatten();
        paths.extend(locations.map(|location| location.path.clone()));
        for content in fields.content.iter().flatten() {
            if let ToolCallContent::Diff(diff) = content {
                paths.push(diff.path.clone());
            }
        }
        if let Some(input) = &fields.raw_input {
            let named = PATH_KEYS.iter().filter_map(|key| input[key].as_str());
            paths.extend(named.map(PathBuf::from));
        }
        paths.retain(|path| !self.paths.contains(path));
        self.paths.extend(paths);
    }
}

impl Access {
    pub(super) fn writes(self) -> bool {
        matches!(self, Self::Edit | Self::Unrestricted)
    }

    pub(super) fn allows(self, tool: &ToolUse, checkout: &Path) -> bool {
        let stays_inside = || tool.paths.iter().all(|path| is_inside(path, checkout));
        match (self, tool.kind) {
            (Self::Unrestricted, _) | (_, ToolKind::Think) => true,
            // Another mode may ask for nothing.
            (_, ToolKind::SwitchMode) => false,
            (
                Self::Edit,
                ToolKind::Read | ToolKind::Search | ToolKind::Execute | ToolKind::Fetch,
            ) => true,
            (Self::Edit, _) | (_, ToolKind::Read | ToolKind::Search) => stays_inside(),
            (Self::ReadAndSearch, ToolKind::Fetch) => true,
            (Self::Read | Self::ReadAndSearch, _) => false,
        }
    }
}

/// Links are followed, since the change may hold one that leads out. The file itself need not exist.
fn is_inside(path: &Path, checkout: &Path) -> bool {
    let Ok(checkout) = checkout.canonicalize() else {
        return false;
    };
    if path.starts_with("~") {
        return false;
    }
    let path = checkout.join(path);
    let Some(existing) = path
        .ancestors()
        .find(|part| part.symlink_metadata().is_ok())
    else {
        return false;
    };
    let mut rest = path.components().skip(existing.components().count());
    rest.all(|part| matches!(part, Component::Normal(_)))
        && existing
            .canonicalize()
            .is_ok_and(|real| real.starts_with(&checkout))
}

#[cfg(test)]
mod tests {
    use ToolKind::{Delete, Edit, Execute, Fetch, Other, Read, SwitchMode};

    use super::*;

    #[test]
    fn a_reviewer_only_reads_and_a_coder_edits_only_its_checkout() {
        let root = tempfile::tempdir().unwrap();
        let checkout = root.path().join("checkout");
        std::fs::create_dir(&checkout).unwrap();
        std::os::unix::fs::symlink(root.path(), checkout.join("out")).unwrap();
        std::os::unix::fs::symlink(root.path().join("new"), checkout.join("dangling")).unwrap();
        for (access, kind, path, is_allowed) in [
            (Access::Read, Read, "src/a.py", true),
            (Access::Read, Read, "/etc/passwd", false),
            (Access::Read, Read, "out/secret", false),
            (Access::Read, Read, "~/.ssh/id", false),
            (Access::Read, Edit, "a.py", false),
            (Access::Read, Execute, ".", false),
            (Access::Read, Other, ".", false),
            (Access::Read, Fetch, ".", false),
            (Access::ReadAndSearch, Fetch, ".", true),
            (Access::Edit, Edit, "new/folder/a.py", true),
            (
                Access::Edit,
                Edit,
                checkout.join("a.py").to_str().unwrap(),
                true,
            ),
            (Access::Edit, Edit, "../a.py", false),
            (Access::Edit, Edit, "new/../../a.py", false),
            (Access::Edit, Edit, "dangling", false),
            (Access::Edit, Delete, "out/a.py", false),
            (Access::Edit, Other, "/etc", false),
            (Access::Edit, Read, "/etc/passwd", true),
            (Access::Edit, Execute, "/tmp", true),
            (Access::Edit, SwitchMode, ".", false),
            (Access::Unrestricted, Edit, "../a.py", true),
        ] {
            let tool = ToolUse {
                kind,
                paths: vec![path.into()],
                ..ToolUse::default()
            };
            let found = access.allows(&tool, &checkout);
            assert_eq!(found, is_allowed, "{access:?} {kind:?} {path}");
        }
    }
}
