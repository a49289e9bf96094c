#!/usr/bin/env bash
# A step of action.yml: installs the CLIs that AGENTS names.
set -euo pipefail

read -ra wanted <<<"${AGENTS//[,$'\n']/ }"
for agent in ${wanted[@]+"${wanted[@]}"}; do
    name=${agent%%@*}
    case $name in
    claude) package=@anthropic-ai/claude-code ;;
    codex) package=@openai/codex ;;
    gemini) package=@google/gemini-cli ;;
    *)
        echo "::error::agents: cannot install $name. Name claude, codex or gemini, and install others in an earlier step."
        exit 2
        ;;
    esac
    npm install --global --no-fund --no-audit "$package${agent#"$name"}"

    # codex's sandbox needs user namespaces, which Ubuntu restricts. Only a throwaway machine is changed.
    restriction=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
    if [[ $name == codex && ${RUNNER_ENVIRONMENT:-} == github-hosted && -e $restriction ]]; then
        echo 0 | sudo tee "$restriction" >/dev/null
    fi
done
