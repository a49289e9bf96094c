"""The tree, and the scripted coder, reviewer and gate. They are shell scripts, which start in a millisecond."""

import json
import shlex

from acceptance import story
from acceptance.world import World, write_files

# Nobody touches these. Each holds its own name.
BYSTANDERS = ["README.md", "docs/guide.md", "docs/notes/old.md", "lib/one.txt", "lib/two.txt", "zebra.txt"]
DELETED_BY_CODER = "lib/obsolete.txt"
ADDED_BY_CODER = "examples/add.txt"
BASE_TREE = {story.FILE: story.BASE} | {name: f"{name}\n" for name in [*BYSTANDERS, DELETED_BY_CODER]}

# The variable that names the trial's folder, and the files in that folder which the seats use.
TRIAL_VARIABLE = "SOAK_TRIAL"
BROKEN_REVIEW_FILE = "reviewed-a-broken-checkout"
MISHAP_FILE = "mishap-{kind}-{moment}"
MISHAP_DONE_FILE = "mishap-done"
MOMENTS = ["early", "late"]

IS_WHOLE = f"""
for file in {shlex.join(BYSTANDERS)}; do
    read -r line <"$file" && [ "$line" = "$file" ] || exit 1
done
"""

# The argument is the folder of the replies. A mishap's file lists paths to remove, relative to the checkout.
SEAT = rf"""
replies=$1 checkout=$AGENT_LOOP_WORKDIR trial=${TRIAL_VARIABLE}
case $checkout in "${{trial:?}}"/state/* | "$trial"/cache/*) ;; *) echo "not ours: $checkout" >&2; exit 1 ;; esac
read -r request <"$AGENT_LOOP_REQUEST"
for kind in plan_state plan_review issue_implementation coder_followup pr_review; do
    case $request in *\"kind\":\"$kind\"*) break ;; esac
done

mishap() {{
    planned=$trial/{MISHAP_FILE.format(kind="$kind", moment="$1")}
    [ -e "$planned" ] || return
    mv "$planned" "$trial/{MISHAP_DONE_FILE}"
    (set --; while read -r path; do set -- "$@" "$checkout/$path"; done; rm -rf "$@") <"$trial/{MISHAP_DONE_FILE}"
}}

case $kind in
issue_implementation)
    mishap early
    printf %s {shlex.quote(story.BUGGY)} >"$checkout/{story.FILE}"
    sleep 0.02
    mishap late ;;
coder_followup)
    rm -f "$checkout/{DELETED_BY_CODER}"
    mishap early
    mkdir -p "$checkout/{ADDED_BY_CODER.partition("/")[0]}"
    echo 'add(2, 3)' >"$checkout/{ADDED_BY_CODER}"
    sleep 0.02
    printf %s {shlex.quote(story.FIXED)} >"$checkout/{story.FILE}"
    mishap late ;;
pr_review)
    (cd "$checkout" || exit; {IS_WHOLE}) || : >"$trial/{BROKEN_REVIEW_FILE}"
    if grep -q 'a + b' "$checkout/{story.FILE}"; then kind=approval; fi ;;
esac
read -r reply <"$replies/$kind.json"
printf '%s\n' "$reply"
"""

REPLIES = {
    "plan_state": {"kind": "plan_state", "summary": "One function.", "plan_steps": ["Append add(a, b) to calc.py."]},
    "plan_review": story.review("approved", "Sound.", [], []) | {"kind": "plan_review"},
    "issue_implementation": {"kind": "issue_implementation", "summary": "Write add"},
    "coder_followup": story.followup(["item-1"]),
    "pr_review": story.objection(),
    "approval": story.approval(["item-1"]),
}


def install(world: World) -> None:
    folder = world.root / "seats"
    write_files(folder, {f"{name}.json": f"{json.dumps(reply)}\n" for name, reply in REPLIES.items()})
    write_files(folder, {"seat.sh": SEAT, "gate.sh": IS_WHOLE})
    gate = shlex.join(["sh", str(folder / "gate.sh")])
    # No trial may reach the machine's own systemd.
    settings = f'coder = "fixer"\nreviewers = ["critic"]\ntest_command = {json.dumps(gate)}\ncontainment_mode = "off"\n'
    for name in ("fixer", "critic"):
        command = ["sh", str(folder / "seat.sh"), str(folder)]
        settings += f'[agents.{name}]\ncommand = {json.dumps(command)}\nvendor = "{name}"\n'
    write_files(world.home, {".config/agent-loop/config.toml": settings})
