# Save as .github/workflows/verify.yml, and make the status agent-loop/verify a required check.
# It runs no agent and none of the change's code. A head that it has not seen has no status, and cannot be merged.
name: Verify

# Public repositories block pull_request_target by default. A fork's status is set when a review or a ruling is posted.
on:
  issue_comment:
  pull_request_review:
    types: [submitted, dismissed]
  workflow_call:
    inputs:
      pr:
        type: number
        required: true

permissions:
  actions: read
  checks: read
  contents: read
  issues: read
  pull-requests: read
  statuses: write

jobs:
  verify:
    name: agent-loop status
    # A review of a fork's pull request gives this job a token that cannot set the status.
    if: inputs.pr || github.event.issue.pull_request || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    concurrency: agent-loop-verify-${{ inputs.pr || github.event.pull_request.number || github.event.issue.number }}
    steps:
      - id: verify
        uses: OWNER/agent-loop@main
        with:
          args: >-
            verify --repo ${{ github.repository }} --reviewers codex gemini
            --pr ${{ inputs.pr || github.event.pull_request.number || github.event.issue.number }}
          passing-codes: 0 4
        env:
          AGENT_LOOP_LEDGER_KEY: ${{ secrets.AGENT_LOOP_LEDGER_KEY }}
          AGENT_LOOP_TRUSTED_AUTHORS: ${{ vars.AGENT_LOOP_TRUSTED_AUTHORS }}
      - env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ steps.verify.outputs.head_sha }}
          STATE: ${{ steps.verify.outputs.exit_code == '0' && 'success' || 'failure' }}
        run: >-
          gh api "repos/$GITHUB_REPOSITORY/statuses/$COMMIT" -f context=agent-loop/verify -f state="$STATE"
          -f target_url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
