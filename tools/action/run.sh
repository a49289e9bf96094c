#!/usr/bin/env bash
# A step of action.yml: runs agent-loop with ARGS. agent-loop writes the other outputs itself.
set -euo pipefail

words=$(mktemp "$RUNNER_TEMP/agent-loop-args.XXXXXX")
result=$(mktemp "$RUNNER_TEMP/agent-loop-result.XXXXXX")
# xargs follows quotes and, unlike eval, runs nothing.
xargs printf '%s\0' <<<"${ARGS:?}" >"$words"
args=()
while IFS= read -rd '' word; do args+=("$word"); done <"$words"

code=0
agent-loop --json "${args[@]}" >"$result" || code=$?
printf 'exit_code=%s\nresult_file=%s\n' "$code" "$result" >>"$GITHUB_OUTPUT"
# On one line, so that no text of an agent's can start a workflow command.
tr -d '\n' <"$result"
echo
[[ " ${PASSING_CODES//,/ } " == *" $code "* ]] || exit $((code ? code : 1))
