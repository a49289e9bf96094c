# Save as .github/workflows/sweep.yml. Each hour, every pull request and issue labelled agent-loop gets a runner.
name: Sweep

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  list:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: read
      pull-requests: read
    outputs:
      targets: ${{ steps.matrix.outputs.targets }}
    steps:
      - id: list
        uses: OWNER/agent-loop@main
        with:
          args: watch --list --repo ${{ github.repository }} --label agent-loop
      - id: matrix
        env:
          RESULT: ${{ steps.list.outputs.result_file }}
        run: echo "targets=$(jq -c '.targets[:256]' "$RESULT")" >>"$GITHUB_OUTPUT"

  work:
    name: agent-loop ${{ matrix.target.kind }} ${{ matrix.target.number }}
    needs: list
    if: needs.list.outputs.targets != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 180
    concurrency: agent-loop-work-${{ matrix.target.number }}
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        target: ${{ fromJSON(needs.list.outputs.targets) }}
    steps:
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
          args: >-
            ${{ matrix.target.kind }} ${{ matrix.target.url }} --lease --max-calls 30
            --coder claude --reviewers codex gemini
          # What the workflow's own token pushes starts no CI, so this is an account's or an app's.
          token: ${{ secrets.AGENT_LOOP_TOKEN }}
          # A pause, or a stop for a person, is no failure: the next sweep looks again.
          passing-codes: 0 3 4 5 6
        env:
          AGENT_LOOP_LEDGER_KEY: ${{ secrets.AGENT_LOOP_LEDGER_KEY }}
          AGENT_LOOP_TRUSTED_AUTHORS: ${{ vars.AGENT_LOOP_TRUSTED_AUTHORS }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
