"""What a killed `clean`, a temp cleaner or a full disk does to the cache and the checkouts.

It never touches a ledger, the journal's own files or the user's repository.
"""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random

from acceptance import story

from .command import Blow, Kill, run
from .seats import BYSTANDERS, MISHAP_FILE, MOMENTS
from .site import Site

CLEAN = ["clean", "--older-than", "0"]
GIT_PARTS = ["objects/??/*", "objects/pack/*", "objects/info/*", "refs/**/*", "packed-refs", "HEAD", "config", "index"]
LOCKED_FILES = ["HEAD", "config", "index", "packed-refs", "shallow"]


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def files_under(folder: Path) -> list[Path]:
    return sorted(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def git_folder(repository: Path) -> Path:
    """A checkout may have lost this folder, and is no mirror for that."""
    return repository if repository.suffix == ".git" else repository / ".git"


class Damager:
    """Each kind of damage returns what it did, or None if it found nothing to damage."""

    def __init__(self, site: Site, random: Random, clean_seconds: float) -> None:
        self.site, self.random, self.clean_seconds = site, random, clean_seconds

    def strike(self) -> bool:
        """Whether there was anything to damage."""
        weights: dict[Callable[[], str | None], int] = {
            self.remove_cache: 1,
            self.thin_out_cache: 1,
            self.remove_repository: 2,
            self.thin_out_repository: 3,
            self.remove_git_files: 3,
            self.truncate_git_files: 4,
            self.leave_locks: 2,
            self.kill_clean: 2,
        }
        [kind] = self.random.choices(list(weights), list(weights.values()))
        if done := kind():
            self.site.log(f"! {done}")
        return done is not None

    def plan_mishap(self, kind: str) -> None:
        """Has the coder's checkout removed, or some of it, during its turn of this kind.

        A part always includes something of `.git`: files that vanish alone look exactly like the coder's deletions.
        """
        files = self.some([story.FILE, *BYSTANDERS])
        vital = self.some([".git/HEAD", ".git/config", ".git/index", ".git/objects"])
        paths = self.random.choice([[""], [".git", *files], [*vital, *files]])
        moment = self.random.choice(MOMENTS)
        listing = "".join(f"{path}\n" for path in paths)
        (self.site.root / MISHAP_FILE.format(kind=kind, moment=moment)).write_text(listing)
        self.site.log(f"! {moment} in the turn {kind}, the checkout is to lose {' '.join(paths) or 'everything'}")

    def remove_cache(self) -> str | None:
        return self.remove_all([self.site.cache] if self.site.cache.exists() else [])

    def thin_out_cache(self) -> str | None:
        return self.remove_all(self.some_paths(files_under(self.site.cache)))

    def remove_repository(self) -> str | None:
        repository = self.any_repository()
        return self.remove_all([repository] if repository else [])

    def thin_out_repository(self) -> str | None:
        repository = self.any_repository()
        if repository is None:
            return None
        entries = sorted(repository.iterdir())
        files = files_under(repository)
        working_files = [file for file in files if not file.is_relative_to(git_folder(repository))]
        return self.remove_all(self.some_paths(self.random.choice([entries, files, working_files or files])))

    def remove_git_files(self) -> str | None:
        return self.remove_all(self.some_git_files())

    def truncate_git_files(self) -> str | None:
        files = self.some_git_files()
        for file in files:
            content = file.read_bytes()
            # A new file takes its place, since an object may be a hard link into the user's repository.
            file.unlink()
            file.write_bytes(content[: self.random.choice([0, int(self.random.random() * len(content))])])
        return self.describe("truncated", files)

    def leave_locks(self) -> str | None:
        repository = self.any_repository()
        if repository is None or not git_folder(repository).is_dir():
            return None
        folder = git_folder(repository)
        refs = [ref for ref in files_under(folder / "refs") if ref.suffix != ".lock"]
        locks = [Path(f"{file}.lock") for file in self.some_paths([*(folder / name for name in LOCKED_FILES), *refs])]
        for lock in locks:
            lock.touch()
        return self.describe("left", locks)

    def kill_clean(self) -> str | None:
        # One in five has the time to finish.
        kill = Kill(Blow.KILL_GROUP, self.random.uniform(0.25, 1.2) * self.clean_seconds)
        return "clean was killed" if run(self.site, CLEAN, kill).was_killed else "clean has run"

    def any_repository(self) -> Path | None:
        """A mirror or a checkout."""
        found = set(self.site.state.glob("runs/*/coder/"))
        for top in (self.site.cache, self.site.state):
            for parent, folders, _ in os.walk(top):
                if ".git" in folders or "objects" in folders:
                    found.add(Path(parent))
                    folders.clear()
        return self.random.choice(sorted(found)) if found else None

    def some_git_files(self) -> list[Path]:
        """All are of one repository and of one kind."""
        repository = self.any_repository()
        if repository is None:
            return []
        folder = git_folder(repository)
        kinds = [files for part in GIT_PARTS if (files := sorted(filter(Path.is_file, folder.glob(part))))]
        return self.some_paths(self.random.choice(kinds)) if kinds else []

    def some(self, items: list[str]) -> list[str]:
        return self.random.sample(items, self.random.randint(1, len(items)))

    def some_paths(self, paths: list[Path]) -> list[Path]:
        """As often a single one, which is easily overlooked, as any number."""
        if not paths:
            return []
        return sorted(self.random.sample(paths, self.random.choice([1, self.random.randint(1, len(paths))])))

    def remove_all(self, paths: list[Path]) -> str | None:
        for path in paths:
            remove(path)
        return self.describe("removed", paths)

    def describe(self, verb: str, paths: list[Path]) -> str | None:
        return f"{verb} {' '.join(str(path.relative_to(self.site.root)) for path in paths)}" if paths else None
