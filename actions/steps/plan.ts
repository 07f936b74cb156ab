import { boardReference, findBoard } from "../boards/boards.ts";
import { requirePullRequestCheckout } from "../host/github/checkout.ts";
import { planJobs, PURPOSES } from "../pipeline/plan-jobs.ts";
import { artifactName } from "../pull-request/names.ts";
import { packedReview } from "../pull-request/run-review.ts";
import { boardSettings, githubToken } from "../settings/common.ts";
import { choice, texts, toggle, type Values, withDefault } from "../settings/input.ts";
import { limitSettings } from "../settings/limits.ts";
import { reportName, reviewSettings } from "../settings/review.ts";
import { loadConfig, resolveInputs } from "./resolve.ts";
import { configInput, defineStep, type RawInputs } from "./step.ts";

/** A workflow's input is a string, so a list also comes as `a, b` or as `["a", "b"]`. */
function itemsOf(lines: string[], item: RegExp): string[] {
  return lines
    .flatMap((line) => line.match(item) ?? [])
    .map((text) => text.trim())
    .filter(Boolean);
}

/** Each board has limits and labels of its own in et-cm33.yml. */
async function reviewsOf(boards: string[], typed: RawInputs): Promise<Record<string, string>> {
  const inputs = { ...boardSettings, ...limitSettings, ...reviewSettings };
  const reviews = boards.map(async (board) => {
    const settings = await resolveInputs({ inputs }, (name) => (name === "board" ? board : typed(name)));
    return [board, await packedReview(settings as Values<typeof inputs>)] as const;
  });
  return Object.fromEntries(await Promise.all(reviews));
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
    reportName,
    githubToken,
  },
  outputs: {
    boards: "The boards' ids or folders, as a JSON list.",
    attest: "Whether the release attests its bundles.",
    labels: "Each board's runner labels, as a JSON object.",
    artifacts: "The artifact that each board's build uploads, as a JSON object.",
    reviews: "For hardware: what each board's run is compared with, as a JSON object.",
  },
  async run(values, typed) {
    const config = await loadConfig(values.config);
    const board = itemsOf(values.board, /[^\s,"'[\]]+/g).map((name) => findBoard(name));
    const labels = itemsOf(values.labels, /[^,"'[\]]+/g);
    const plan = planJobs({ ...values, board, labels }, config);
    if (values.purpose === "build") await requirePullRequestCheckout();
    const boards = plan.boards.map((each) => boardReference(each));
    const artifacts = plan.boards.map((each) => [
      each.id,
      artifactName("firmware", { ...values, board: each }),
    ]);
    const reviews = values.purpose === "hardware" ? await reviewsOf(boards, typed) : {};
    return {
      document: { ...plan, boards },
      text: `Boards: ${boards.join(", ")}`,
      outputs: {
        attest: values.attest,
        boards: JSON.stringify(boards),
        artifacts: JSON.stringify(Object.fromEntries(artifacts)),
        reviews: JSON.stringify(reviews),
        labels: JSON.stringify(plan.labels),
      },
    };
  },
});
