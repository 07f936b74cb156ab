import type { Step } from "./step.ts";

type Loaders = Record<string, () => Promise<{ default: Step }>>;

/** Each is a GitHub Action and a CLI command. They load lazily: a step pays only for its own code. */
export const actionSteps: Loaders = {
  "setup-toolchain": () => import("./setup-toolchain.ts"),
  "setup-sdk": () => import("./setup-sdk.ts"),
  "apply-patches": () => import("./apply-patches.ts"),
  "export-model": () => import("./export-model.ts"),
  "build-executorch": () => import("./build-executorch.ts"),
  "build-firmware": () => import("./build-firmware.ts"),
  "check-memory": () => import("./check-memory.ts"),
  "check-firmware": () => import("./check-firmware.ts"),
  "post-report": () => import("./post-report.ts"),
  "package-firmware": () => import("./package-firmware.ts"),
  "run-firmware": () => import("./run-firmware.ts"),
  pipeline: () => import("./pipeline.ts"),
};

export const cliSteps: Loaders = {
  ...actionSteps,
  "inspect-model": () => import("./inspect-model.ts"),
  doctor: () => import("./doctor.ts"),
  init: () => import("./init.ts"),
  env: () => import("./env.ts"),
  prune: () => import("./prune.ts"),
};

/** Actions that only the root action and the reusable workflows call. They live in internal/. */
export const internalSteps: Loaders = {
  "system-packages": () => import("./system-packages.ts"),
  plan: () => import("./plan.ts"),
  upload: () => import("./upload.ts"),
  gather: () => import("./gather.ts"),
  "download-artifact": () => import("./download-artifact.ts"),
  "download-firmware": () => import("./download-firmware.ts"),
  "download-bundles": () => import("./download-bundles.ts"),
  "publish-release": () => import("./publish-release.ts"),
};
