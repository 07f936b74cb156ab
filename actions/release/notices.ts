import type { Component } from "../firmware/build-record.ts";

export const NOTICES_FILE = "NOTICES.txt";

function notice({ name, version, commit, url, license, licenseFiles }: Component): string {
  return [
    [name, version].filter(Boolean).join(" "),
    url && `  Source:  ${url}`,
    commit && `  Commit:  ${commit}`,
    license && `  Licence: ${license}`,
    ...licenseFiles.map((file) => `  Text:    ${file}`),
    licenseFiles.length === 0 &&
      "  The licence text is not in this bundle. Get it from the component's supplier.",
  ]
    .filter(Boolean)
    .join("\n");
}

export function noticesOf(components: readonly Component[]): string {
  const opening =
    "This firmware was built with the components below.\nThird-party code inside the project's own sources or models is not listed.";
  return `${[opening, ...components.map(notice)].join("\n\n")}\n`;
}
