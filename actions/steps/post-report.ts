import { postReport } from "../pull-request/post.ts";
import { choice, texts } from "../settings/input.ts";
import { githubToken } from "../settings/common.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Keep one pull-request comment with the results of every board.",
  inputs: {
    status: {
      ...choice(
        "How the build ended, so that one that died before it could report is not taken for a pass.",
        ["success", "failure", "cancelled", "skipped"],
      ),
      actionDefault: "${{ job.status }}",
    },
    unstoredReports: texts(
      "For the reusable workflows: the reports of other jobs that could not be uploaded.",
    ),
    githubToken,
  },
  outputs: {
    // Not "verdict": under act it would overwrite the root action's output of that name.
    "overall-verdict":
      "`pass`, `fail`, or `error` when results are missing. Empty when there was nothing to post.",
    "comment-url": "The comment's address. Empty when none was posted.",
  },
  async run(values) {
    const posted = await postReport(values);
    return {
      ...posted,
      outputs: { "overall-verdict": posted.document.verdict, "comment-url": posted.document.commentUrl },
    };
  },
});
