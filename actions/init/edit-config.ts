// Adds to et-cm33.yml. What the file says stays: its comments, spellings, aliases and merge keys.
import { type Document, isAlias, isMap, isNode, parse, parseDocument, type YAMLMap } from "yaml";
import { type Board, boardReference, findBoard } from "../boards/boards.ts";
import { CONFIG_VERSION } from "../config/config-file.ts";

type Keys = Record<string, unknown>;

/** Failsafe, as the reader is: a commit of digits or 14.20 is written back as it was typed. */
const SCHEMA = { schema: "failsafe" } as const;

function keysOf(value: unknown): Keys {
  return typeof value === "object" && value !== null ? (value as Keys) : {};
}

/** The map at `key`, made safe to add to: one that an alias shares is merged into a new one. */
function ownMap(document: Document, parent: YAMLMap, key: string, resolved: unknown): YAMLMap {
  const node: unknown = parent.get(key, true);
  if (isMap(node) && node.anchor === undefined) return node;
  const isShared = isMap(node) || isAlias(node);
  // With no node, the map may have come through its parent's merge key.
  const map = document.createNode(isShared ? {} : keysOf(resolved)) as YAMLMap;
  if (isShared) map.set("<<", node);
  else if (isNode(node))
    map.commentBefore = [node.commentBefore, node.comment].filter(Boolean).join("\n") || null;
  parent.set(key, map);
  return map;
}

export interface Extended {
  text: string;
  /** The keys that the board's section already sets otherwise. They stay as they are. */
  conflicts: string[];
}

/** `wanted` goes into the board's section. `proposed` does too, where nothing in the file sets it. */
export function extendConfig(
  source: string | undefined,
  board: Board,
  { wanted = {}, proposed = {} }: { wanted?: Keys; proposed?: Keys },
  folder = ".",
): Extended {
  const text = source ?? `version: ${CONFIG_VERSION}\n`;
  const top = keysOf(parse(text, { ...SCHEMA, merge: true }));
  const boards = keysOf(top.boards);
  const name =
    Object.keys(boards).find((key) => findBoard(key, folder) === board) ?? boardReference(board, folder);
  const section = keysOf(boards[name]);
  const current = { ...top, ...section };
  const spelled = (value: unknown): string => JSON.stringify([value].flat());
  const changes = Object.entries(wanted).filter(([key, value]) => spelled(current[key]) !== spelled(value));
  const conflicts = changes.map(([key]) => key).filter((key) => key in section);
  const additions = [
    ...changes.filter(([key]) => !(key in section)),
    ...Object.entries(proposed).filter(([key]) => !(key in current || key in wanted)),
  ];
  if (additions.length === 0 && name in boards) return { text, conflicts };

  const document: Document = parseDocument(text, SCHEMA);
  if (!isMap(document.contents)) document.contents = document.createNode({});
  const map = ownMap(
    document,
    ownMap(document, document.contents as YAMLMap, "boards", boards),
    name,
    section,
  );
  if (map.items.length === 0) map.flow = false;
  for (const [key, value] of additions) map.set(key, document.createNode(value));
  const edited = document.toString({ lineWidth: 0 });
  return { text: text.includes("\r\n") ? edited.replace(/\r?\n/g, "\r\n") : edited, conflicts };
}
