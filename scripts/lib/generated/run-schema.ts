import * as z from "zod";
import { runDocumentSchema } from "../../../actions/report/run/document.ts";

export function runSchema(): string {
  const stored = z.object({ schemaVersion: z.literal(1), ...runDocumentSchema.shape });
  // As an input, so that the fields of later releases are allowed.
  const shape = z.toJSONSchema(stored, { io: "input", target: "draft-7" });
  return `${JSON.stringify({ title: "run.json", ...shape }, null, 2)}\n`;
}
