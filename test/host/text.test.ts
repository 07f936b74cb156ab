import fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { codeBlock, escapeMarkdown, escapeXml, markdownTable } from "../../actions/formats/markup.ts";
import { parseSeconds, parseSize } from "../../actions/formats/units.ts";
import { loggable, maskSecret } from "../../actions/host/log.ts";
import { run } from "../../actions/host/process.ts";

describe("sizes", () => {
  it.each([
    ["4096", 4096],
    ["0x1E000", 0x1e000],
    ["0x1B", 27],
    ["0X1b000", 0x1b000],
    ["0xC000_0000", 0xc0000000],
    ["120 kB", 122880],
    ["120k", 122880],
    ["1.5MiB", 1572864],
    ["52,000 B", 52000],
    ["64B", 64],
    ["12 bytes", 12],
  ])("%s is %d", (text, bytes) => expect(parseSize(text)).toBe(bytes));

  it.each(["", "-1", "1,5M", "1,500K", "64.000", "12 kittens", "1e3", "0x", "99999999999G"])(
    "%j is refused",
    (text) => {
      expect(() => parseSize(text)).toThrow("is not a size");
    },
  );
});

it.each([
  ["90", 90],
  ["500ms", 0.5],
  ["2 min", 120],
  ["30 seconds", 30],
  ["1H", 3600],
])("%s is %d s", (text, seconds) => {
  expect(parseSeconds(text)).toBe(seconds);
});

describe("users' text stays text", () => {
  it("in a job log", () => {
    const piece = fc.constantFrom(
      ":",
      "::",
      "#",
      "##[",
      "[",
      " ",
      "\t",
      "\u00a0",
      "\u0085",
      "\r",
      "\n",
      "\x1b",
      "error",
    );
    const property = fc.property(fc.array(piece), (pieces) => {
      for (const line of loggable(pieces.join("")).split(/[\r\n]/)) {
        expect(line).not.toMatch(/^[\s\u0085]*::|##\[/);
        expect(line).not.toContain("\x1b");
      }
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  it("without secrets", () => {
    maskSecret("line-one\nline-two");
    expect(loggable("line-two at https://me:pw@host/x")).toBe("*** at https://***@host/x");
  });

  it("in Markdown and XML", () => {
    expect(escapeMarkdown("<b>[a](b)|@c\n# d")).toBe("\\<b\\>\\[a\\](b)\\|@\u200bc \\# d");
    expect(codeBlock("```\n# out")).toBe("````text\n```\n# out\n````");
    expect(markdownTable(["n:"], [["`a|b`"]])).toBe("| n |\n| --: |\n| `a\\|b` |");
    expect(escapeXml('<a b="\0">')).toBe("&#60;a b=&#34;\ufffd&#34;&#62;");
  });
});

it("child processes see no input or secret", async () => {
  const names = ["INPUT_GITHUB-TOKEN", "ET_CM33_SSH_KEY", "ET_CM33_GIT_TOKEN", "ACTIONS_RUNTIME_TOKEN"];
  for (const name of [...names, "HARMLESS"]) vi.stubEnv(name, "planted");
  expect((await run("env", [])).match(/^.*=planted$/gm)).toEqual(["HARMLESS=planted"]);
});
