# Save as .github/workflows/review.yml, beside verify.yml. It reviews each push to a pull request.
name: Review

on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]
  workflow_call:
    inputs:
      pr:
        type: number
        required: true

permissions: {}

jobs:
  review:
    name: agent-loop review
    # A fork's run gets no secrets. Label such a pull request for sweep.yml, which has all the labelled ones.
    if: >-
      inputs.pr || (github.event.pull_request.head.repo.full_name == github.repository
      && !github.event.pull_request.draft && !contains(github.event.pull_request.labels.*.name, 'agent-loop'))
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # A newer push ends the review of the older one, and nothing that was posted is lost.
    concurrency:
      group: agent-loop-review-${{ inputs.pr || github.event.pull_request.number }}
      cancel-in-progress: ${{ github.event_name == 'pull_request' }}
    permissions:
      actions: read
      checks: read
      # GitHub asks for this to resolve a thread, as --inline-comments does. Otherwise `read` is enough.
      contents: write
      issues: read
      pull-requests: write
      statuses: read
    steps:
      # The agents' CLIs need Node. Add a step here for whatever else the project's tests need.
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - id: review
        uses: OWNER/agent-loop@main
        with:
          agents: codex gemini
          args: >-
            pr ${{ inputs.pr || github.event.pull_request.number }} --repo ${{ github.repository }}
            --review-only --inline-comments --reviewers codex gemini --max-tokens 2000000
          # Findings are for verify to judge; this job fails only if the review could not be made.
          passing-codes: 0 4 5
        env:
          AGENT_LOOP_LEDGER_KEY: ${{ secrets.AGENT_LOOP_LEDGER_KEY }}
          AGENT_LOOP_TRUSTED_AUTHORS: ${{ vars.AGENT_LOOP_TRUSTED_AUTHORS }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
      - if: steps.review.outputs.stop_reason == 'budget'
        run: |
          echo "::error::This pull request has spent its budget, so this push is not reviewed. Raise --max-tokens."
          exit 1

  # A comment made with the workflow's token starts no other workflow.
  verify:
    name: agent-loop verify
    needs: review
    if: always() && needs.review.result != 'skipped' && needs.review.result != 'cancelled'
    permissions:
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: write
    uses: ./.github/workflows/verify.yml
    secrets: inherit
    with:
      pr: ${{ inputs.pr || github.event.pull_request.number }}
