// Prints the matrix of examples.yml for an event. Weekly and manual runs add every supported version.
import fs from "node:fs";
import process from "node:process";

const SDKS = ["v25.06.00", "v25.09.00", "v26.06.00-LTS"];
// The commit is the one that Arm's i.MX 93 tutorial pins.
const REFS = ["c70a742344e30158dc370d7d35d60ed07660fee0", "v1.3.1", "v1.4.1", "v1.5.1", "v1.6.0"];
const TOOLCHAINS = Object.keys(JSON.parse(fs.readFileSync("data/toolchains.json", "utf8")));

const isThorough = ["schedule", "workflow_dispatch"].includes(process.argv[2] ?? "");

/**
 * @param {string} example
 * @param {Record<string, string>} variant
 */
function build(example, variant = {}) {
  const name = [example, ...Object.values(variant)].join(" ");
  return { name, config: `firmware/examples/${example}/et-cm33.yml`, cache: String(!isThorough), ...variant };
}

const builds = fs.readdirSync("firmware/examples").map((example) => build(example));
// The workflow looks it up, so that a release which breaks us shows within a week.
const newest = process.argv[3];
if (isThorough) {
  builds.push(
    ...TOOLCHAINS.map((toolchain) => build("add", { toolchain })),
    ...SDKS.map((sdk) => build("keyword-spotting", { board: "imx93", sdk })),
    ...[...new Set([...REFS, newest ?? ""])].filter(Boolean).map((ref) => build("keyword-spotting", { ref })),
  );
}
process.stdout.write(`builds=${JSON.stringify(builds)}\n`);
