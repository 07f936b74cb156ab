# Generated from actions/steps/ by "npm run generate".
name: et-cm33 upload
description: Upload a build's results as an artifact.
inputs:
  path:
    description: The folder. Hidden files and links are left out.
    required: true
  kind:
    description: "What the folder holds. One of `firmware`, `bundle`, `run`. Default: `firmware`."
    required: false
  board:
    description: "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml
      lists just one."
    required: false
  report-name:
    description: "Tells several builds for one board apart, in comments, baselines and artifact names. Default:
      the job's matrix values."
    required: false
    default: ${{ toJSON(matrix) }}
  retention-days:
    description: "The days that the artifact is kept. Default: the repository's setting."
    required: false
outputs:
  artifact-name:
    description: The artifact's name. Empty when there was nothing to upload.
  unstored-reports:
    description: The job's reports that could not be uploaded, for `post-report` in another job.
runs:
  using: node24
  main: ../../dist/upload.js
