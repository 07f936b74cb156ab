# Generated from actions/steps/ by "npm run generate".
name: et-cm33 publish-release
description: Publish bundles as the release of this run's tag.
inputs:
  path:
    description: The folder that holds the bundles.
    required: true
  draft:
    description: "Leave the release as a draft. Default: `false`."
    required: false
  github-token:
    description: The job's token, for GitHub's API and for fetches from GitHub, which throttles anonymous ones.
    required: false
    default: ${{ github.token }}
outputs:
  url:
    description: The release's address.
runs:
  using: node24
  main: ../../dist/publish-release.js
