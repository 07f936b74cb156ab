// The fixture holds the figures that `et-cm33 pipeline --board imx93 --baseline main` measured for the digits example,
// with `shapes` doubled and the README's limits. TEST_UPDATE_README=1 rewrites the sample.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { renderComment } from "../../actions/pull-request/comment.ts";
import { parseBuildReport } from "../../actions/report/build-report.ts";
import { fixture, repoRoot } from "../support/files.ts";

test("the README's comment is what the product writes", () => {
  const { memory, ...report } = JSON.parse(fs.readFileSync(fixture("review/digits.json"), "utf8"));
  const files = Object.entries({ "report.json": report, "memory.json": memory });
  const reports = [
    parseBuildReport(new Map(files.map(([name, data]) => [name, Buffer.from(JSON.stringify(data))]))),
  ];
  const body = renderComment({ reports, unreadable: [], commit: "", runUrl: "", fromFork: false });
  // From the heading to the end of the first table.
  const [visible] = /###[^]*?\|(?=\n\n)/.exec(body)!;
  const sample = `${visible.replace(/^/gm, "> ").replace(/ +$/gm, "")}\n`;

  const [readme, quote] = [path.join(repoRoot, "README.md"), /(^>.*\n)+/m];
  const read = () => fs.readFileSync(readme, "utf8");
  if (process.env.TEST_UPDATE_README)
    fs.writeFileSync(
      readme,
      read().replace(quote, () => sample),
    );
  expect(quote.exec(read())![0]).toBe(sample);
});
