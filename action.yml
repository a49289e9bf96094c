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
  version:
    description: The release to download, as in `0.1.0`, or `source` to build. By default, the version of this action
    default: ""
  releases-url:
    description: Where the releases are, if not in this action's repository. It has a folder for each tag
    default: ""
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
    - id: download
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
        RELEASES_URL: ${{ inputs.releases-url }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
      run: '"$GITHUB_ACTION_PATH/tools/action/download.sh"'
    # A run that a comment started cannot save a cache, so building is only the fallback.
    - if: steps.download.outputs.source_hash != ''
      id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/agent-loop
        key: agent-loop-${{ runner.os }}-${{ runner.arch }}-${{ steps.download.outputs.source_hash }}
    - if: steps.download.outputs.source_hash != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        rustup update --no-self-update stable
        cargo +stable install --locked --path . --root "$RUNNER_TEMP/agent-loop"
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
