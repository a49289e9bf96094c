name: agent-loop
description: Have coding agents of different vendors write and review each other's work
inputs:
  args:
    description: The command and its flags, as in `pr 42 --review-only`. Quotes group words; nothing is expanded
    required: true
  agents:
    description: The CLIs to install, any of `claude codex gemini`, each with an optional @VERSION
    default: ""
  token:
    description: The GitHub token. Agents and tests never see it
    default: ${{ github.token }}
  passing-codes:
    description: The exit codes with which the step passes
    default: "0"
outputs:
  exit_code:
    description: The command's exit code
    value: ${{ steps.run.outputs.exit_code }}
  result_file:
    description: A file with the whole JSON result
    value: ${{ steps.run.outputs.result_file }}
  state:
    description: approved, blocking, incomplete or pending
    value: ${{ steps.run.outputs.state }}
  stop_reason:
    description: Why the run ended
    value: ${{ steps.run.outputs.stop_reason }}
  ready_to_merge:
    description: Whether the head is approved and its gate has passed
    value: ${{ steps.run.outputs.ready_to_merge }}
  head_sha:
    description: The commit that the result is about
    value: ${{ steps.run.outputs.head_sha }}
  pr:
    description: The pull request's number
    value: ${{ steps.run.outputs.pr }}
  resume_at:
    description: When the quota resets
    value: ${{ steps.run.outputs.resume_at }}
runs:
  using: composite
  steps:
    # hashFiles() sees only the workspace, and this action is not in it.
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: echo "hash=$(find Cargo.* SKILL.md src -type f -print0 | sort -z | xargs -0 cat | cksum | cut -d' ' -f1)" >>"$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/agent-loop
        key: agent-loop-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: rustup update --no-self-update stable && cargo +stable install --locked --path . --root "$RUNNER_TEMP/agent-loop"
    - shell: bash
      env:
        AGENTS: ${{ inputs.agents }}
      run: |
        echo "$RUNNER_TEMP/agent-loop/bin" >>"$GITHUB_PATH"
        "$GITHUB_ACTION_PATH/tools/action/install-agents.sh"
    - id: run
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        PASSING_CODES: ${{ inputs.passing-codes }}
        GH_TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/tools/action/run.sh"'
