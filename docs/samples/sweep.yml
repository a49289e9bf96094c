# Save as .github/workflows/sweep.yml. Each hour, every pull request and issue labelled agent-loop that has work due
# gets a runner.
name: Sweep

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:
  workflow_call:

permissions: {}

env:
  # The listing needs these too, to tell what is due.
  TERMS: --coder claude --reviewers codex gemini --max-calls 30

jobs:
  list:
    name: agent-loop list
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    outputs:
      targets: ${{ steps.matrix.outputs.targets }}
    steps:
      - id: list
        uses: OWNER/agent-loop@main
        with:
          args: watch --list --repo ${{ github.repository }} --label agent-loop ${{ env.TERMS }}
        env:
          AGENT_LOOP_LEDGER_KEY: ${{ secrets.AGENT_LOOP_LEDGER_KEY }}
          AGENT_LOOP_TRUSTED_AUTHORS: ${{ vars.AGENT_LOOP_TRUSTED_AUTHORS }}
      - id: matrix
        env:
          RESULT: ${{ steps.list.outputs.result_file }}
        run: echo "targets=$(jq -c '.targets[:256]' "$RESULT")" >>"$GITHUB_OUTPUT"

  work:
    name: agent-loop ${{ matrix.target.kind }} ${{ matrix.target.number }}
    needs: list
    if: needs.list.outputs.targets != '[]'
    runs-on: ubuntu-latest
    # An app's token lasts an hour. The next sweep goes on from where this one is cut off.
    timeout-minutes: 58
    concurrency: agent-loop-work-${{ matrix.target.number }}
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        target: ${{ fromJSON(needs.list.outputs.targets) }}
    steps:
      # What the workflow's own token pushes starts no CI, so the token is an app's, or else an account's.
      - id: app
        if: vars.AGENT_LOOP_APP_ID != ''
        uses: actions/create-github-app-token@v2
        with:
          app-id: ${{ vars.AGENT_LOOP_APP_ID }}
          private-key: ${{ secrets.AGENT_LOOP_APP_KEY }}
      # The agents' CLIs need Node. Add a step here for whatever else the project's tests need.
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      # So that an agent that is out of quota is not asked again each hour.
      - uses: actions/cache@v4
        with:
          path: ~/.local/state/agent-loop/cooldowns
          key: agent-loop-cooldowns-${{ matrix.target.number }}-${{ github.run_id }}
          restore-keys: agent-loop-cooldowns-${{ matrix.target.number }}-
      - uses: OWNER/agent-loop@main
        with:
          agents: claude codex gemini
          # A fork's change is reviewed, but never run or fixed.
          args: ${{ matrix.target.kind }} ${{ matrix.target.number }} --repo ${{ github.repository }} --lease ${{ env.TERMS }}
          token: ${{ steps.app.outputs.token || secrets.AGENT_LOOP_TOKEN }}
          # A pause, or a stop for a person, is no failure: the status comment says who must act.
          passing-codes: 0 3 4 5 6
        env:
          AGENT_LOOP_LEDGER_KEY: ${{ secrets.AGENT_LOOP_LEDGER_KEY }}
          AGENT_LOOP_TRUSTED_AUTHORS: ${{ vars.AGENT_LOOP_TRUSTED_AUTHORS }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
