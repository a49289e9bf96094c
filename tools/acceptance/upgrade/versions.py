"""What is installed on a check's PATH: the two binaries, one of them as `agent-loop`, and stand-ins."""

from ..install import locate

RELEASED, TODAY = "agent-loop-released", "agent-loop-today"


def switch_to(version: str) -> None:
    print(f"== {version}")
    binary = locate(version)
    installed = binary.with_name("agent-loop")
    installed.unlink()
    installed.symlink_to(binary)


def add_program(name: str, script: str) -> None:
    program = locate("agent-loop").with_name(name)
    program.write_text(script)
    program.chmod(0o755)


def released_text(pattern: str) -> str:
    """The files of the released commit that match, joined."""
    files = sorted((locate(RELEASED).resolve().parent / "source").glob(pattern))
    assert files, f"the release has no {pattern}"
    return "\n".join(file.read_text() for file in files)
