self-hosted-runner:
  # Hosted by GitHub, and newer than actionlint's list.
  labels: [ubuntu-26.04]
