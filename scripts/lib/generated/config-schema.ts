import * as z from "zod";
import { allBoards } from "../../../actions/boards/boards.ts";
import { CONFIG_VERSION, fileSettings } from "../../../actions/config/config-file.ts";
import { describeInput } from "../../../actions/steps/step.ts";

/** The file's reader takes every scalar as text, but an editor sees `14.2` as a number. */
function anyScalar(key: string, value: unknown): unknown {
  if (key === "$schema" || key === "propertyNames") return undefined;
  return key === "type" && value === "string" ? ["string", "number", "boolean"] : value;
}

/** The JSON Schema of et-cm33.yml. */
export function configSchema(): string {
  const settings = [...fileSettings()].map(([name, { input }]) => {
    const shape = JSON.parse(
      JSON.stringify(z.toJSONSchema(input.schema(""), { io: "input" }), anyScalar),
    ) as object;
    return [name, { description: describeInput(input), ...shape }] as const;
  });
  const references = Object.fromEntries(settings.map(([name]) => [name, { $ref: `#/definitions/${name}` }]));
  const boardNames = allBoards().flatMap(({ id, aliases }) => [id, ...aliases]);
  const schema = {
    $schema: "http://json-schema.org/draft-07/schema#",
    title: "et-cm33.yml",
    type: "object",
    additionalProperties: false,
    properties: {
      version: { description: "The file's format.", const: CONFIG_VERSION },
      boards: {
        description: "Settings for one board, which beat the top-level ones.",
        type: "object",
        propertyNames: {
          anyOf: [{ enum: boardNames }, { description: "A board's folder.", pattern: "^\\.|/" }],
        },
        additionalProperties: {
          type: ["object", "null"],
          additionalProperties: false,
          properties: { ...references, board: undefined },
        },
      },
      ...references,
    },
    definitions: Object.fromEntries(settings),
  };
  return `${JSON.stringify(schema, null, 2)}\n`;
}
