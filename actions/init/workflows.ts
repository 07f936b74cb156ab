/** The workflows of a new project, by path. `uses` is et-cm33's repository and ref, as `owner/name@ref`. */
export function starterWorkflows(uses: string): Map<string, string> {
  const call = (workflow: string): string => uses.replace("@", `/.github/workflows/${workflow}@`);
  return new Map([
    [
      ".github/workflows/firmware.yml",
      `# Builds every board in et-cm33.yml. Pushes store the baselines that pull requests are compared with.
name: Firmware
on:
  push:
    branches: ["**"]
  pull_request:
permissions: {}
jobs:
  firmware:
    uses: ${call("firmware.yml")}
    permissions: { contents: read, actions: read, pull-requests: write }
`,
    ],
    [
      ".github/workflows/firmware-report.yml",
      `# Comments on pull requests from forks, whose own token cannot.
name: Firmware report
on:
  workflow_run:
    workflows: [Firmware]
    types: [completed]
permissions: {}
jobs:
  report:
    uses: ${call("report.yml")}
    permissions: { actions: read, pull-requests: write }
`,
    ],
    [
      ".github/workflows/firmware-release.yml",
      `name: Firmware release
on:
  push:
    tags: ["v*"]
permissions: {}
jobs:
  release:
    uses: ${call("release.yml")}
    permissions: { contents: write, id-token: write, attestations: write }
`,
    ],
  ]);
}
