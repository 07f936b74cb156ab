import { findBoard } from "../boards/boards.ts";
import { file, type Input, location, program, secret, settings, single, toggle } from "./input.ts";

export const boardSettings = settings({
  board: single(
    "The board: `imx93`, `rt700`, `qemu`, or the folder of your own. Not needed when et-cm33.yml lists just one.",
    findBoard,
  ),
});

export const outputSettings = settings({
  outputDir: file("Where results are written. Default: `build/<board>`."),
});

export const cacheSettings = settings({
  cache: toggle("Use the Actions cache. The CI machine's tool cache is used either way.", true),
  fresh: toggle("Trust no cache: download and build everything again.", false),
});

export const githubToken: Input<string | undefined> = {
  ...secret(
    "The job's token, for GitHub's API and for fetches from GitHub, which throttles anonymous ones.",
    "GITHUB_TOKEN",
  ),
  actionDefault: "${{ github.token }}",
};

export const gitSettings = settings({
  gitMirror: location("A base URL or folder that holds every upstream repository as `<owner>/<name>`."),
  gitToken: secret("A token for private repositories.", "ET_CM33_GIT_TOKEN"),
  githubToken,
});

export const pythonSettings = settings({
  python: program("The Python that pinned environments are made from. Default: `python3` on PATH."),
  pipIndex: location("A Python package index to use in place of pip's own."),
});
