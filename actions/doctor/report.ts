// One page about a machine and its boards, which is safe to post in public.
import os from "node:os";
import { codeBlock, escapeMarkdown } from "../formats/markup.ts";
import { redact } from "../host/log.ts";
import { findOnPath, tryRun } from "../host/process.ts";
import { productVersion } from "../host/product.ts";
import type { Rig } from "../targets/rig.ts";

export type Section = [title: string, text: string];

const PROGRAMS = [
  "git",
  "python3",
  "cmake",
  "ninja",
  "ccache",
  "arm-none-eabi-gcc",
  "qemu-system-arm",
  "pyocd",
];
const CI_VARIABLES = ["RUNNER_ENVIRONMENT", "RUNNER_OS", "ImageOS", "ImageVersion"];

/** What may be secret or may identify someone, wherever it stands. */
const PRIVATE: [RegExp, string][] = [
  [
    /(\b[\w.]*(?:pass(?:word|wd|phrase)?|token|secret|key|psk|serial\w*|uuid|hostname|nfsroot|\bip)=)(?:"[^"]*"|\S+)/gi,
    "$1***",
  ],
  [/\b(?:gh[a-z]|github_pat)_\w+/g, "***"],
  [/\b(?:\d{1,3}\.){3}\d{1,3}\b/g, "<address>"],
  [/(?<![\w:])(?:[\da-f]{0,4}:){3,7}[\da-f]{1,4}\b/gi, "<address>"],
  [/(\/dev\/serial\/by-id\/)\S+/g, "$1***"],
];
/** In a list of probes: eight or more letters and digits, with a digit among them. */
const SERIAL_NUMBER = /\b(?=[A-Z]*\d)[A-Z\d]{8,}\b/gi;

async function machineSection(): Promise<Section> {
  const versions = await Promise.all(
    PROGRAMS.map(async (name) => {
      const program = findOnPath(name);
      const result = program && (await tryRun(program, ["--version"], { timeoutSeconds: 60 }));
      return `${name}: ${result ? result.output.split("\n", 1).join("") : "not on PATH"}`;
    }),
  );
  const lines = [
    `et-cm33 ${productVersion()}, Node ${process.version}`,
    `${os.type()} ${os.release()} ${os.arch()}, ${os.availableParallelism()} cores`,
    ...CI_VARIABLES.flatMap((name) => (process.env[name] ? `${name}: ${process.env[name]}` : [])),
    ...versions,
  ];
  return ["This machine", lines.join("\n")];
}

/** The names of this machine, its user and the rigs' hosts and probes. */
function privateNames(rigs: readonly Rig[]): string[] {
  const hosts = rigs.flatMap(({ boardHost, sshJump }) => [boardHost, sshJump]);
  const names = [
    os.homedir(),
    os.hostname(),
    process.env.USER,
    ...hosts.flatMap((host) => (typeof host === "object" ? [host.host, host.user] : [])),
    ...rigs.flatMap(({ probe, place, labgridCoordinator }) => [
      probe,
      place?.exporter?.name,
      labgridCoordinator,
    ]),
    process.env.LG_COORDINATOR,
  ];
  return names
    .flatMap((name) => (name && !["root", "/"].includes(name) ? name : []))
    .sort((a, b) => b.length - a.length);
}

function withoutPrivate(text: string, names: readonly string[]): string {
  const patterns = names.map((name) => name.replace(/[^\w]/g, "\\$&"));
  const named = new RegExp(`(?<![\\w-])(?:${patterns.join("|")})(?![\\w-])`, "gi");
  return PRIVATE.reduce((clean, [pattern, mask]) => clean.replace(pattern, mask), redact(text)).replace(
    named,
    "***",
  );
}

export async function reportPage(sections: readonly Section[], rigs: readonly Rig[]): Promise<string> {
  const names = privateNames(rigs);
  // The checks quote lines from the lists of probes.
  const serials = sections.flatMap(
    ([title, text]) => (title.endsWith(": probes") && text.match(SERIAL_NUMBER)) || [],
  );
  const clean = (text: string): string => withoutPrivate(text, [...names, ...serials]);
  const parts = [await machineSection(), ...sections].map(
    ([title, text]) => `## ${escapeMarkdown(clean(title))}\n\n${codeBlock(clean(text) || "Nothing.")}`,
  );
  return `${["# et-cm33 doctor", ...parts].join("\n\n")}\n`;
}
