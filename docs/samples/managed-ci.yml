# Save as .github/workflows/ci.yml, and run agent-loop with
#   --managed-ci --managed-ci-trusted-actor 'github-actions[bot]'
name: CI

on:
  pull_request:
    # Removing the label runs what it held back.
    types: [opened, synchronize, reopened, unlabeled]
  workflow_dispatch:
    inputs:
      pr_number:
        description: The pull request
        required: true
      expected_head_sha:
        description: The approved commit
        required: true

permissions:
  contents: read

jobs:
  test:
    # A skipped job satisfies a required check of its name, so a job that is held back goes by another.
    name: ${{ contains(github.event.pull_request.labels.*.name, 'agent-loop-managed') && 'held back' || 'test' }}
    # The label holds CI back until agent-loop dispatches it.
    if: github.event_name == 'workflow_dispatch' || !contains(github.event.pull_request.labels.*.name, 'agent-loop-managed')
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ inputs.expected_head_sha }}
          persist-credentials: false
      # Add a step here for whatever the project's tests need.
      - run: make test

  # Apart from the tests, so that the change's code never holds a token that can set the status.
  report:
    if: github.event_name == 'workflow_dispatch' && !cancelled()
    needs: test
    runs-on: ubuntu-latest
    permissions:
      statuses: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ inputs.expected_head_sha }}
          STATE: ${{ needs.test.result == 'success' && 'success' || 'failure' }}
        # A dispatched job satisfies no required check, so the status `test` stands for it.
        run: |
          for context in test final-ci/exact-head; do
            gh api "repos/$GITHUB_REPOSITORY/statuses/$COMMIT" -f context="$context" -f state="$STATE" \
              -f target_url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          done
