import { escapeMarkdown, inlineCode } from "../formats/markup.ts";
import { compareWith } from "../report/compare.ts";
import { memoryDetails, memoryTable } from "../report/render/markdown.ts";
import { type MemoryReport, parseMemoryReport } from "../report/document.ts";
import { notCheckedLines } from "../report/verdict.ts";
import { slug } from "../pull-request/names.ts";
import type { Bundle } from "./bundle.ts";
import type { Manifest } from "./manifest.ts";

/** The archive's name less ".zip", and that of the folder inside it. */
export function bundleName({
  name,
  version,
  variant,
}: Pick<Manifest, "name" | "version" | "variant">): string {
  return [name, version, variant].map(slug).join("-");
}

function memoryOf({ manifest, files }: Bundle): MemoryReport | undefined {
  const content = files.get(manifest.files.memory ?? "");
  return content && parseMemoryReport(content, `The memory report of ${bundleName(manifest)}`);
}

export function describeTests({ tested }: Manifest): string[] {
  if (!tested) return [];
  const { run, deferred } = tested;
  const outputs = run?.outputsChecked
    ? `and its outputs matched${run.inRunner ? " in our runner, linked from the same libraries" : ""}`
    : "with no outputs compared";
  const ran =
    run && `It ran on ${run.emulated ? "an emulated" : "a real"} ${run.board} via ${run.via}, ${outputs}.`;
  return [ran ?? "It had passed no run when it was packaged.", ...notCheckedLines([], deferred)];
}

/** One bundle's part of the release notes. `rows` limits each folded list. */
export function bundleNotes(bundle: Bundle, previous: Bundle | undefined, rows = 10): string {
  const { manifest } = bundle;
  const [now, before] = [memoryOf(bundle), previous && memoryOf(previous)];
  const memory =
    now && previous && before ? compareWith(now, { report: before, name: previous.manifest.version }) : now;
  return [
    `### ${escapeMarkdown(manifest.variant)}`,
    inlineCode(`${bundleName(manifest)}.zip`),
    ...describeTests(manifest).map(escapeMarkdown),
    memory && memoryTable(memory),
    memory && memoryDetails(memory, rows),
  ]
    .filter(Boolean)
    .join("\n\n");
}
