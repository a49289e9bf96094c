"""One bare repository on disk. Answers that depend only on object ids are cached."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_DEFAULT_REF_FORMAT": "files",
    "GIT_COMMITTER_NAME": "GitHub",
    "GIT_COMMITTER_EMAIL": "noreply@github.invalid",
    "TZ": "UTC",
}
CONFIG = """\
[receive]
hideRefs = refs/pull
autogc = false
[http]
receivepack = true
[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
[maintenance]
auto = false
"""
BRANCH_NAME = re.compile(r"(?!.*\.\.)[^-/\x00-\x20~^:?*\[\\][^\x00-\x20~^:?*\[\\]*")
HUNK_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)
STATUS_WORDS = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


@dataclass(frozen=True)
class Commit:
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: str
    email: str
    time: int
    message: str


@dataclass(frozen=True)
class FileChange:
    path: str
    previous_path: str | None
    status: str
    blob: str
    patch: str
    additions: int
    deletions: int


@dataclass(frozen=True)
class Git:
    path: Path

    def _spawn(
        self, *args: str, stdin: str = "", env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        environment = ENVIRONMENT | {"GIT_DIR": str(self.path)} | (env or {})
        return subprocess.run(["git", *args], input=stdin.encode(), env=environment, capture_output=True)

    def _run(self, *args: str, stdin: str = "", env: dict[str, str] | None = None) -> str:
        done = self._spawn(*args, stdin=stdin, env=env)
        if done.returncode:
            raise RuntimeError(f"git {args[0]}: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout.decode(errors="replace")

    def init(self, default_branch: str) -> None:
        self.path.mkdir(parents=True)
        self._run("init", "--bare", "--template=", f"--initial-branch={default_branch}")
        with (self.path / "config").open("a") as config:
            config.write(CONFIG)

    def branch(self, name: str) -> str | None:
        """The tip of a branch, read from disk because every request asks."""
        if not BRANCH_NAME.fullmatch(name):
            return None
        loose, packed = self.path / "refs/heads" / name, self.path / "packed-refs"
        if loose.is_file():
            return loose.read_text().strip()
        lines = packed.read_text().splitlines() if packed.exists() else []
        return next((line.split()[0] for line in lines if line.endswith(f" refs/heads/{name}")), None)

    def resolve(self, name: str) -> str | None:
        return self.branch(name) or (
            self._spawn("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}").stdout.decode().strip()
            or None
        )

    def set_ref(self, ref: str, sha: str, only_from: str | None = None) -> None:
        self._run("update-ref", ref, sha, *([only_from] if only_from else []))

    def delete_ref(self, ref: str) -> None:
        self._run("update-ref", "-d", ref)

    def fetch(self, source: Git, refspec: str) -> None:
        self._run("fetch", "--quiet", str(source.path), refspec)

    def commit_tree(self, tree: str, parents: list[str], message: str, author: str, email: str = "") -> str:
        identity = {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_EMAIL": email or f"{author}@users.github.invalid"}
        flags = [word for parent in parents for word in ("-p", parent)]
        return self._run("commit-tree", tree, *flags, stdin=message + "\n", env=identity).strip()

    def commit_files(self, parent: str | None, files: dict[str, str | None], message: str, author: str) -> str:
        """A commit on top of `parent`; a file whose text is None is deleted."""
        with tempfile.TemporaryDirectory() as folder:
            work = {"GIT_INDEX_FILE": f"{folder}/index"}
            texts = {path: text for path, text in files.items() if text is not None}
            for number, text in enumerate(texts.values()):
                Path(folder, str(number)).write_bytes(text.encode())
            sources = "".join(f"{folder}/{number}\n" for number in range(len(texts)))
            blobs = dict(
                zip(texts, self._run("hash-object", "-w", "--stdin-paths", stdin=sources).split(), strict=False)
            )
            entries = [
                f"100644 {blobs[path]}\t{path}\0" if path in blobs else f"0 {'0' * 40}\t{path}\0" for path in files
            ]
            self._run("read-tree", parent or "--empty", env=work)
            self._run("update-index", "-z", "--index-info", stdin="".join(entries), env=work)
            tree = self._run("write-tree", env=work).strip()
        return self.commit_tree(tree, [parent] if parent else [], message, author)

    @cache
    def log(self, *selection: str) -> list[Commit]:
        """Oldest first."""
        text = self._run("log", "-z", "--reverse", "--format=%H%n%T%n%P%n%an%n%ae%n%ct%n%B", *selection)
        rows = (record.split("\n", 6) for record in text.split("\0") if record)
        return [Commit(r[0], r[1], tuple(r[2].split()), r[3], r[4], int(r[5]), r[6].rstrip()) for r in rows]

    def commit(self, sha: str) -> Commit:
        return self.log("-1", sha)[0]

    @cache
    def merge_base(self, one: str, other: str) -> str | None:
        return self._spawn("merge-base", one, other).stdout.decode().strip() or None

    @cache
    def merge_tree(self, ours: str, theirs: str, base: str | None = None) -> str | None:
        """The merged tree, or None on conflict."""
        done = self._spawn("merge-tree", "--write-tree", *([f"--merge-base={base}"] if base else []), ours, theirs)
        return None if done.returncode else done.stdout.decode().strip()

    @cache
    def diff(self, old: str, new: str, context: int = 3) -> str:
        return self._run("diff", "-M", f"-U{context}", old, new)

    @cache
    def changes(self, old: str, new: str, context: int = 3) -> list[FileChange]:
        words = iter(self._run("diff", "-M", "--raw", "--no-abbrev", "-z", old, new).split("\0")[:-1])
        sections = iter(re.split(r"^diff --git ", self.diff(old, new, context), flags=re.M)[1:])
        changes = []
        for summary in words:
            _, _, old_blob, new_blob, code = summary.split()
            previous = next(words) if code[0] == "R" else None
            section = next(sections)
            if code == "T":  # git prints a change of file type as a removal and an addition.
                section = next(sections)
            first_hunk = HUNK_HEADER.search(section)
            patch = section[first_hunk.start() :].removesuffix("\n") if first_hunk else ""
            blob = old_blob if code == "D" else new_blob
            changes.append(
                FileChange(
                    next(words), previous, STATUS_WORDS[code[0]], blob, patch, patch.count("\n+"), patch.count("\n-")
                )
            )
        return changes
