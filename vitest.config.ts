import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Most tests start real compilers, emulators and servers.
    testTimeout: 240_000,
    hookTimeout: 240_000,
    maxWorkers: 3,
    globalSetup: "test/support/global-setup.ts",
  },
});
