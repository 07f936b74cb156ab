import { findBoard } from "../boards/boards.ts";
import { requirePullRequestCheckout } from "../host/github/checkout.ts";
import { planJobs, PURPOSES } from "../pipeline/plan-jobs.ts";
import { choice, texts, toggle, withDefault } from "../settings/input.ts";
import { loadConfig } from "./resolve.ts";
import { configInput, defineStep } from "./step.ts";

/** A workflow's input is a string, so a list also comes as `a, b` or as `["a", "b"]`. */
function itemsOf(lines: string[], item: RegExp): string[] {
  return lines
    .flatMap((line) => line.match(item) ?? [])
    .map((text) => text.trim())
    .filter(Boolean);
}

export default defineStep({
  description: "Turn a workflow's inputs into its matrix of jobs.",
  inputs: {
    config: configInput,
    purpose: withDefault(choice("What the jobs will do.", PURPOSES), "build"),
    board: texts("The boards. Default: those in et-cm33.yml."),
    labels: texts(
      "The labels of a board's runner, where `{board}` is its id. Default: `self-hosted, {board}`.",
    ),
    allowForks: toggle("Let a fork's pull request run on boards.", false),
    attest: toggle("The release will attest its bundles.", false),
  },
  outputs: {
    boards: "The boards' ids or folders, as a JSON list.",
    attest: "Whether the release attests its bundles.",
    labels: "Each board's runner labels, as a JSON object.",
  },
  async run(values) {
    const config = await loadConfig(values.config);
    const board = itemsOf(values.board, /[^\s,"'[\]]+/g).map((name) => findBoard(name));
    const labels = itemsOf(values.labels, /[^,"'[\]]+/g);
    const plan = planJobs({ ...values, board, labels }, config);
    if (values.purpose === "build") await requirePullRequestCheckout();
    return {
      document: plan,
      text: `Boards: ${plan.boards.join(", ")}`,
      outputs: {
        attest: values.attest,
        boards: JSON.stringify(plan.boards),
        labels: JSON.stringify(plan.labels),
      },
    };
  },
});
