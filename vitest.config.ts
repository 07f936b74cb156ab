import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // These only end a hang. A slow or busy machine must not reach them.
    testTimeout: 1_800_000,
    hookTimeout: 1_800_000,
    maxWorkers: 3,
    globalSetup: "test/support/global-setup.ts",
  },
});
