import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import { tsImport } from "tsx/esm/api";
import tseslint from "typescript-eslint";

const { noCycles } = await tsImport("./scripts/lib/no-cycles.ts", import.meta.url);

// A job imports only those after it, so there can be no cycle between them.
const jobs = [
  "run",
  "targets",
  "release",
  "pull-request",
  "checks",
  "firmware",
  "report",
  "memory",
  "model",
  "executorch",
  "sdk",
  "patching",
  "toolchain",
];

// Top to bottom. A folder imports only from its own layer and those below it.
const layers = [
  ["cli", "github"],
  ["steps"],
  ["pipeline", "doctor", "init"],
  ...jobs.map((job) => [job]),
  ["config"],
  ["settings"],
  ["figures"],
  ["boards"],
  ["host"],
  ["formats"],
];

function layerRule(folders, index) {
  const above = layers.slice(0, index).flat();
  const patterns = [
    {
      regex: `^(\\.\\./)+(${above.join("|")})/`,
      message: "Imports run one way: see docs/internals/architecture.md.",
    },
  ];
  if (!folders.includes("host")) {
    patterns.push({
      regex: "^(@actions/|node:child_process)",
      message: "Reach the outside world through host/.",
    });
  }
  if (folders.includes("formats")) {
    patterns.push({ regex: "^node:(fs|http|net|os)", message: "Formats are pure: bytes in, data out." });
  }
  return {
    files: folders.map((folder) => `actions/${folder}/**/*.ts`),
    rules: { "no-restricted-imports": ["error", { patterns }] },
  };
}

export default defineConfig(
  { ignores: ["dist/", ".tools/", "**/build/"] },
  js.configs.recommended,
  {
    files: ["actions/**/*.ts", "browser/**/*.ts", "scripts/**/*.ts"],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "max-lines": ["error", { max: 350, skipBlankLines: true, skipComments: true }],
      "no-console": "error",
    },
  },
  {
    files: ["test/**/*.ts", "*.ts"],
    extends: [tseslint.configs.recommended],
    rules: { "@typescript-eslint/no-explicit-any": "off" },
  },
  {
    files: ["actions/**/*.ts"],
    plugins: { layout: { rules: { "no-cycles": noCycles(`${import.meta.dirname}/actions`) } } },
    rules: { "layout/no-cycles": "error" },
  },
  layers.map(layerRule).slice(1),
);
