import path from "node:path";
import { isMap, isNode, isScalar, LineCounter, type Pair, parseDocument, visit } from "yaml";
import { type Board, requireBoard } from "../boards/boards.ts";
import { messageOf, UserError } from "../formats/errors.ts";
import { didYouMean } from "../formats/suggest.ts";
import { decodeText } from "../formats/text.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { allSettings } from "../settings/all.ts";
import { type Input, type Inputs, publicName } from "../settings/input.ts";
import { isUnset, parseInput } from "../settings/parse.ts";

export const CONFIG_VERSION = 1;
const MAX_BYTES = 256 * 1024;

/** Parsed values, by the setting's name in the code. */
export type Section = Record<string, unknown>;

export interface Config {
  shared: Section;
  boards: Map<Board, Section>;
}

/** The settings that the file can hold, by their key in it. */
export function fileSettings(): Map<string, { key: string; input: Input<unknown> }> {
  return new Map(
    Object.entries(allSettings as Inputs)
      .filter(([, input]) => input.inFile)
      .map(([key, input]) => [input.fileKey ?? publicName(key), { key, input }]),
  );
}

export function readConfig(file: string): Config {
  return parseConfig(decodeText(readUserFile(file, "configuration file", MAX_BYTES)), file);
}

function unknownKey(name: string, known: string[]): string {
  const input = Object.entries(allSettings as Inputs).find(([key]) => publicName(key) === name)?.[1];
  if (input?.secret) return `"${name}" is a secret and does not belong in a file. Pass it as an input.`;
  return `Unknown key "${name}".${didYouMean(name, known) || " docs/reference/inputs.md lists the keys."}`;
}

/** Undoes what pasting from a web page adds: no-break spaces and a Markdown fence. Lines keep their numbers. */
function asTyped(source: string): string {
  return source
    .replace(/\r\n?/g, "\n")
    .replaceAll("\u00a0", " ")
    .replace(/^```\w*$/gm, "");
}

export function parseConfig(source: string, file: string): Config {
  const lineCounter = new LineCounter();
  // With the failsafe schema every scalar is text, so 14.20 and 0x10 reach their parsers as typed.
  const document = parseDocument(asTyped(source), {
    schema: "failsafe",
    merge: true,
    lineCounter,
    prettyErrors: false,
    logLevel: "error",
  });
  const at = (offset = 0): string => `${displayPath(file)}:${lineCounter.linePos(offset).line}`;
  const placeOf = (node: unknown): string => at(isNode(node) ? node.range?.[0] : 0);
  const [syntaxError] = document.errors;
  if (syntaxError)
    throw new UserError(`${at(syntaxError.pos[0])}: This is not valid YAML. ${syntaxError.message}.`);

  // Only in quotes is "null" a word.
  visit(document, {
    Pair(_, { value }) {
      if (isScalar(value) && value.type === "PLAIN" && /^(~|null)$/.test(String(value.value)))
        value.value = "";
    },
  });
  let content: unknown;
  try {
    content = document.toJS();
  } catch (error) {
    throw new UserError(`${displayPath(file)}: This is not valid YAML. ${messageOf(error)}.`);
  }
  const placeOfKey = (keys: string[]): string => {
    const parent: unknown = keys.length > 1 ? document.getIn(keys.slice(0, -1)) : document.contents;
    const isWanted = (pair: Pair): boolean => isScalar(pair.key) && pair.key.value === keys.at(-1);
    return placeOf(isMap(parent) ? (parent.items.find(isWanted)?.key ?? parent) : parent);
  };
  const entriesOf = (value: unknown, keys: string[]): [string, unknown][] => {
    if (isUnset(value)) return [];
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return Object.entries(value);
    throw new UserError(
      `${placeOfKey(keys)}: ${keys.join(".") || "The file"} must hold "key: value" lines, with a space after each colon.`,
    );
  };

  const known = fileSettings();
  const readSection = (entries: [string, unknown][], keys: string[], otherKeys: string[]): Section => {
    const section: Section = {};
    for (const [name, raw] of entries) {
      if (otherKeys.includes(name)) continue;
      const place = placeOfKey([...keys, name]);
      const setting = known.get(name);
      if (!setting) throw new UserError(`${place}: ${unknownKey(name, [...known.keys(), ...otherKeys])}`);
      if (keys.length > 0 && name === "board")
        throw new UserError(`${place}: "board" belongs at the top level.`);
      if (!isUnset(raw))
        section[setting.key] = parseInput(setting.input, raw, path.dirname(file), `${place}: ${name}`);
    }
    return section;
  };

  const top = new Map(entriesOf(content, []));
  const version = top.get("version") ?? String(CONFIG_VERSION);
  if (Number(version) !== CONFIG_VERSION) {
    throw new UserError(
      `${placeOfKey(["version"])}: "version" is the file's format, and this et-cm33 reads version ${CONFIG_VERSION}. Upgrade et-cm33, or use "toolchain" or "sdk-version" if you meant one of those.`,
    );
  }
  const shared = readSection([...top], [], ["version", "boards"]);
  const boards = new Map<Board, Section>();
  for (const [name, section] of entriesOf(top.get("boards"), ["boards"])) {
    const keys = ["boards", name];
    const board = requireBoard(parseInput(allSettings.board, name, path.dirname(file), placeOfKey(keys)));
    if (boards.has(board))
      throw new UserError(
        `${placeOfKey(keys)}: "${name}" is the board ${board.id}, which is already listed. Merge the two.`,
      );
    boards.set(board, readSection(entriesOf(section, keys), keys, []));
  }
  return { shared, boards };
}
