import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { settings, type Values } from "./input.ts";
import { nameList } from "./name-list.ts";

/** Public and stable. Each has a page in docs/reference/findings/. */
export const FINDING_IDS = [
  "cpu-mismatch",
  "float-abi",
  "segment-outside-memory",
  "vector-table",
  "got-not-initialised",
  "data-not-initialised",
  "resource-table",
  "flash-config",
  "loaded-into-ram",
  "operator-missing",
  "delegate-missing",
  "npu-mismatch",
  "neutron-version-mismatch",
  "exporter-mismatch",
  "pool-too-small",
  "layout-overlap",
  "model-mismatch",
  "external-weights",
  "constant-layout",
  "dim-order",
] as const;

export type FindingId = (typeof FINDING_IDS)[number];

function parseFindingId(text: string): FindingId {
  const wanted = text.toLowerCase().replaceAll("_", "-").replace("initialized", "initialised");
  const id = FINDING_IDS.find((known) => known === wanted);
  if (id === undefined) throw new UserError(unknownName("finding", text, FINDING_IDS));
  return id;
}

export const checksSettings = settings({
  waive: nameList("Findings of check-firmware to report without failing, by id.", parseFindingId),
});

export type ChecksSettings = Values<typeof checksSettings>;
