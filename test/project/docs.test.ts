import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { expect, it } from "vitest";
import { parse, stringify } from "yaml";
import { parseConfig } from "../../actions/config/config-file.ts";
import { starterWorkflows } from "../../actions/init/workflows.ts";
import { parseInventory } from "../../actions/targets/rigs/inventory.ts";
import { cliSteps } from "../../actions/steps/index.ts";
import { namedInputs } from "../../actions/steps/step.ts";
import { repoRoot, scratch, writeTree } from "../support/files.ts";
import { stageProduct } from "../support/stage.ts";

const read = (name: string) => fs.readFileSync(path.join(repoRoot, name), "utf8");
const pages = globSync(["*.md", "docs/**/*.md", "firmware/**/*.md"], { cwd: repoRoot });

function blocksOf(language: string) {
  return pages.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`^( *)\`\`\`(?:${language})\\n([^]*?)^ *\`\`\``, "gm"))].map(
      ([, indent, text], index) => ({
        name: `${page.replace(/\W/g, "-")}-${index + 1}.yml`,
        text: text.replace(new RegExp(`^${indent}`, "gm"), ""),
      }),
    ),
  );
}

const yamlBlocks = blocksOf("ya?ml");
const withOwnBoard = scratch({ "boards/my-module/board.json": '{ "extends": "imx93" }' });
const isWorkflow = ({ text }: { text: string }) => Array.isArray(parse(text)) || "jobs" in parse(text);

it.each([
  ...yamlBlocks.filter((block) => !isWorkflow(block)),
  ...globSync("firmware/examples/*/et-cm33.yml", { cwd: repoRoot }).map((name) => ({
    name,
    text: read(name),
  })),
])("$name is a valid configuration or inventory", ({ name, text }) => {
  const reader = text.startsWith("# inventory.yml") ? parseInventory : parseConfig;
  expect(() => reader(text, path.resolve(name.includes("/") ? repoRoot : withOwnBoard, name))).not.toThrow();
});

it("every workflow in the manual or from init passes actionlint, against our own manifests", async () => {
  const cwd = await stageProduct((target) => `./${target}`);
  const starters = [...starterWorkflows("org/et-cm33@v1")].map(([file, text]) => ({
    name: `init-${path.basename(file)}`,
    text,
  }));
  const files = [...yamlBlocks.filter(isWorkflow), ...starters].map(({ name, text }) => {
    const given = parse(text.replace(/org\/et-cm33\/?(\S*)@v1/g, "./$1"));
    const jobs = Array.isArray(given)
      ? { jobs: { job: { "runs-on": "ubuntu-24.04", steps: given } } }
      : given;
    return [`.github/workflows/${name}`, stringify({ on: "push", ...jobs })] as const;
  });
  writeTree(cwd, Object.fromEntries(files));
  spawnSync("git", ["init", "-q"], { cwd });
  // A board's runner has whatever labels its owner gives it.
  const args = ["-oneline", "-ignore", 'label ".*" is unknown', ...files.map(([file]) => file)];
  const { status, stdout, stderr } = spawnSync("actionlint", args, { cwd, encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
});

it("every command in the manual has the flags that it is given", async () => {
  const commands = blocksOf("sh|bash|console").flatMap(({ text }) => [
    ...text.replaceAll("\\\n", " ").matchAll(/(?:et-cm33|dist\/cli\.js) ([a-z-]+)([^\n#|)]*)/g),
  ]);
  expect(commands.length).toBeGreaterThan(10);
  for (const [line, command, rest] of commands) {
    expect(Object.keys(cliSteps), line).toContain(command);
    const flags = [
      "format",
      "help",
      ...namedInputs((await cliSteps[command]()).default).map(({ name }) => name),
    ];
    for (const [, flag] of rest.matchAll(/ --(?:no-)?([\w-]+)/g)) expect(flags, line).toContain(flag);
  }
});

it.each(pages)("the links in %s lead somewhere", (page) => {
  const prose = read(page).replace(/```[^]*?```/g, "");
  for (const [link, file, anchor] of prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
    const target = file === "" ? page : path.join(path.dirname(page), file);
    expect(fs.existsSync(path.join(repoRoot, target)), link).toBe(true);
    if (anchor === "") continue;
    const headings = [...read(target).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
    expect(headings, link).toContain(anchor);
  }
});
