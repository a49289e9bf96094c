# Save as .github/workflows/review.yml, beside verify.yml. It reviews each push to a pull request.
name: Review

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]

# A newer push ends the review of the older one, and nothing that was posted is lost.
concurrency:
  group: agent-loop-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

permissions: {}

jobs:
  review:
    name: agent-loop review
    # A fork's run gets no secrets. Label such a pull request for sweep.yml, which has all the labelled ones.
    if: >-
      github.event.pull_request.head.repo.full_name == github.repository && !github.event.pull_request.draft
      && !contains(github.event.pull_request.labels.*.name, 'agent-loop')
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: write
      issues: read
      checks: read
      statuses: read
    steps:
      - uses: OWNER/agent-loop@main
        with:
          agents: codex gemini
          args: pr ${{ github.event.pull_request.html_url }} --review-only --reviewers codex gemini --max-tokens 2000000
          # Findings are for verify to judge; this job fails only if the review could not be made.
          passing-codes: 0 4 5
        env:
          AGENT_LOOP_LEDGER_KEY: ${{ secrets.AGENT_LOOP_LEDGER_KEY }}
          AGENT_LOOP_TRUSTED_AUTHORS: ${{ vars.AGENT_LOOP_TRUSTED_AUTHORS }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}

  # A comment made with the workflow's token starts no other workflow.
  verify:
    name: agent-loop verify
    needs: review
    permissions:
      contents: read
      issues: read
      pull-requests: read
      statuses: write
    uses: ./.github/workflows/verify.yml
    secrets: inherit
    with:
      pr: ${{ github.event.pull_request.number }}
