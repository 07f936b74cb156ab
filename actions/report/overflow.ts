import { FirmwareError, UserError } from "../formats/errors.ts";
import { log } from "../host/log.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { outputFolder } from "../settings/output-folder.ts";
import { readMapAlone } from "./check.ts";
import { gate } from "./gate.ts";
import { measure, type RegionSettings } from "../memory/measure.ts";
import { publishReport } from "./publish.ts";
import { type MemoryReport, reportOf } from "./document.ts";

/**
 * For a link that failed: if its map shows a lack of room, logs what fills the memory, writes the report
 * and returns the error to throw. Otherwise the linker's own message is the better one.
 */
export async function explainOverflow(
  settings: RegionSettings & { outputDir?: string; baseline?: string },
  map: string,
): Promise<FirmwareError | undefined> {
  let report: MemoryReport;
  try {
    const measured = reportOf(measure(settings, readMapAlone(map, settings)));
    const { verdict, checks } = gate(measured, []);
    report = { ...measured, verdict, checks };
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
  if (report.verdict === "pass") return undefined;
  const { text, summary, failure } = await publishReport(
    report,
    new Outputs(outputFolder(settings), [map]),
    settings.baseline,
  );
  log.info(text);
  const { regions, banks, checks, linkErrors } = report;
  return new FirmwareError(
    `The firmware does not ${checks.length > 0 ? "fit" : "link"}. ${failure?.message ?? ""}`,
    {
      summary,
      document: { regions, banks, checks, linkErrors },
    },
  );
}
