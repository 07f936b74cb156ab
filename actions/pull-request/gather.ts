import { UserError } from "../formats/errors.ts";
import { ownArtifacts } from "../host/github/artifacts.ts";
import { log } from "../host/log.ts";
import { parseMemoryReport, REPORT_FILE } from "../report/document.ts";
import { summarise } from "../report/history.ts";

const MAX_BYTES = 512 * 1024 ** 2;

export interface Gathered {
  /** By board: the name of its artifact, and its banks' use and figures. */
  artifacts: Record<string, string>;
  figures: Record<string, Record<string, number | undefined>>;
}

/** The jobs of a matrix share one set of outputs, so a later job reads what each has uploaded. */
export async function gatherResults(expected: Record<string, string>): Promise<Gathered> {
  const gathered: Gathered = { artifacts: {}, figures: {} };
  try {
    const uploaded = await ownArtifacts();
    for (const [board, name] of Object.entries(expected)) {
      const artifact = uploaded.find((each) => each.name === name);
      if (!artifact) continue;
      gathered.artifacts[board] = name;
      const content = (await artifact.read(MAX_BYTES)).get(REPORT_FILE);
      const summary = content && summarise(parseMemoryReport(content, `${REPORT_FILE} of ${name}`));
      if (summary) gathered.figures[board] = { ...summary.used, ...summary.figures };
    }
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    log.warning(`The workflow's outputs are incomplete. ${error.message}`);
  }
  return gathered;
}
