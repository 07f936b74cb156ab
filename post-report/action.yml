# Generated from actions/steps/ by "npm run generate".
name: et-cm33 post-report
description: Keep one pull-request comment with the results of every board.
inputs:
  status:
    description: How the build ended, so that one that died before it could report is not taken for a pass. One of
      `success`, `failure`, `cancelled`, `skipped`.
    required: false
    default: ${{ job.status }}
  unstored-reports:
    description: "For the reusable workflows: the reports of other jobs that could not be uploaded. One a line."
    required: false
  github-token:
    description: The job's token, for GitHub's API and for fetches from GitHub, which throttles anonymous ones.
    required: false
    default: ${{ github.token }}
outputs:
  overall-verdict:
    description: "`pass`, `fail`, or `error` when results are missing. Empty when there was nothing to post."
  comment-url:
    description: The comment's address. Empty when none was posted.
runs:
  using: node24
  main: ../dist/post-report.js
