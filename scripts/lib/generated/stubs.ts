import { actionSteps, internalSteps } from "../../../actions/steps/index.ts";

/** A node action is not told its own name, so each has a stub that passes it to the one bundle. */
export function stubs(bundle = "./index.js"): Map<string, string> {
  const load = `(await import(${JSON.stringify(bundle)}))`;
  const steps = Object.keys({ ...actionSteps, ...internalSteps });
  return new Map([
    ["cli.js", `#!/usr/bin/env node\nawait ${load}.runCli();\n`],
    ...steps.map((name) => [`${name}.js`, `await ${load}.runAction("${name}");\n`] as const),
  ]);
}
