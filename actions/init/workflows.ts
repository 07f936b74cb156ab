import fs from "node:fs";
import path from "node:path";
import { stringify } from "yaml";
import { forwardSlashes } from "../host/files.ts";
import { askGit, repositoryRoot } from "../host/github/checkout.ts";
import { productPath, productVersion } from "../host/product.ts";
import { slug } from "../pull-request/names.ts";

/** Stands for whoever hosts the copy of et-cm33 that a user's workflows call. */
export const PLACEHOLDER_USES = "org/et-cm33@v1";

interface Project {
  branch: string;
  /** From the repository's root. Absent for the file that the workflows find by themselves. */
  config?: string;
}

/** The repository that this copy of et-cm33 was cloned from, if it is on GitHub. */
export async function usesOfThisCopy(): Promise<string | undefined> {
  if (!fs.existsSync(productPath(".git"))) return undefined;
  const url = await askGit(["remote", "get-url", "origin"], productPath());
  const [, repository] = /github\.com[/:]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/.exec(url ?? "") ?? [];
  return repository && `${repository}@v${parseInt(productVersion())}`;
}

async function defaultBranch(root: string): Promise<string> {
  const ofOrigin = await askGit(["symbolic-ref", "--short", "refs/remotes/origin/HEAD"], root);
  const usual = await askGit(["branch", "--list", "--format=%(refname:short)", "main", "master"], root);
  const current = await askGit(["symbolic-ref", "--short", "HEAD"], root);
  return [ofOrigin?.replace("origin/", ""), usual?.split("\n")[0], current].find(Boolean) ?? "main";
}

const scalar = (text: string): string => stringify(text, { lineWidth: 0 }).trimEnd();

/** The workflows of a new project, by file name. `uses` is et-cm33's repository and ref, as `owner/name@ref`. */
export function starterWorkflows(
  uses: string,
  { branch, config }: Project = { branch: "main" },
): [name: string, text: string][] {
  // Each firmware of a repository has workflows, artifacts and tags of its own.
  const name = config && slug(config.replace(/(\/et-cm33)?\.ya?ml$/, ""));
  const [file, title] = name ? [`firmware-${name}`, `Firmware ${name}`] : ["firmware", "Firmware"];
  const reminder = uses === PLACEHOLDER_USES ? ' # Replace "org" with the owner of your et-cm33.' : "";
  const call = (workflow: string): string => uses.replace("@", `/.github/workflows/${workflow}@`) + reminder;
  const withConfig = config ? `    with:\n      config: ${scalar(config)}\n` : "";
  return [
    [
      `${file}.yml`,
      `# Builds every board in ${config ?? "et-cm33.yml"}, and compares each pull request with its base.
name: ${title}
on:
  push:
    branches:
      - ${scalar(branch)}
  pull_request:
  merge_group:
  workflow_dispatch:
concurrency:
  group: \${{ github.workflow }}-\${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true
permissions: {}
jobs:
  firmware:
    uses: ${call("firmware.yml")}
    permissions: { contents: read, actions: read, pull-requests: write }
${withConfig}${name ? `      report-name: ${scalar(name)}\n` : ""}`,
    ],
    [
      `${file}-report.yml`,
      `# Comments on pull requests from forks, whose own token cannot.
name: ${title} report
on:
  workflow_run:
    workflows: [${title}]
    types: [completed]
permissions: {}
jobs:
  report:
    uses: ${call("report.yml")}
    permissions: { actions: read, pull-requests: write }
`,
    ],
    [
      `${file}-release.yml`,
      `name: ${title} release
on:
  push:
    tags: ["${name ? `${name}-v[0-9]*` : "v[0-9]*"}"]
permissions: {}
jobs:
  release:
    uses: ${call("release.yml")}
    permissions: { contents: write, id-token: write, attestations: write }
${withConfig}${name ? `      name: ${scalar(name)}\n` : ""}`,
    ],
  ];
}

/** The same by full path. GitHub reads them only at the repository's root. */
export async function placedWorkflows(uses: string, configFile: string): Promise<Map<string, string>> {
  const root = (await repositoryRoot()) ?? process.cwd();
  const relative = forwardSlashes(path.relative(root, configFile));
  const config = /^et-cm33\.ya?ml$/.test(relative) ? undefined : relative;
  const texts = starterWorkflows(uses, { config, branch: await defaultBranch(root) });
  return new Map(texts.map(([name, text]) => [path.join(root, ".github", "workflows", name), text]));
}
