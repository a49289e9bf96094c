# Save as .github/workflows/ruling.yml, beside review.yml and sweep.yml. It goes on after an /agent-loop comment.
name: Ruling

on:
  issue_comment:
    types: [created]

permissions: {}

jobs:
  # Anybody can comment, and the other jobs hold the agents' keys.
  check:
    name: agent-loop ruling
    if: contains(github.event.comment.body, '/agent') && github.event.comment.user.type != 'Bot'
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: read
    outputs:
      next: ${{ steps.check.outputs.next }}
    steps:
      - id: check
        env:
          GH_TOKEN: ${{ github.token }}
          AUTHOR: ${{ github.event.comment.user.login }}
          BODY: ${{ github.event.comment.body }}
          NUMBER: ${{ github.event.issue.number }}
          IS_PULL: ${{ github.event.issue.pull_request != null }}
          IS_LABELLED: ${{ contains(github.event.issue.labels.*.name, 'agent-loop') }}
        run: |
          shopt -s nocasematch
          [[ $BODY =~ ^[[:space:]]*/agent[-_\ ]?loop ]] || exit 0
          permission=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$AUTHOR/permission" --jq .permission)
          [[ $permission == admin || $permission == write ]] || exit 0
          if [[ $IS_LABELLED == true ]]; then
            echo next=sweep >>"$GITHUB_OUTPUT"
          elif [[ $IS_PULL == true ]]; then
            pull=$(gh api "repos/$GITHUB_REPOSITORY/pulls/$NUMBER" --jq '"\(.state) \(.head.repo.full_name) \(.head.ref)"')
            case $pull in
              # The sweep opened this one, for an issue that has the label.
              "open $GITHUB_REPOSITORY agent-loop/issue-"*) echo next=sweep >>"$GITHUB_OUTPUT" ;;
              "open $GITHUB_REPOSITORY "*) echo next=review >>"$GITHUB_OUTPUT" ;;
            esac
          fi

  review:
    needs: check
    if: needs.check.outputs.next == 'review'
    permissions:
      actions: read
      checks: read
      contents: write
      issues: read
      pull-requests: write
      statuses: write
    uses: ./.github/workflows/review.yml
    secrets: inherit
    with:
      pr: ${{ github.event.issue.number }}

  sweep:
    needs: check
    if: needs.check.outputs.next == 'sweep'
    permissions:
      actions: read
      checks: read
      contents: read
      issues: read
      pull-requests: read
      statuses: read
    uses: ./.github/workflows/sweep.yml
    secrets: inherit
