import * as z from "zod";
import { rulesSchema } from "../../../actions/boards/board-rules.ts";
import { boardSchema } from "../../../actions/boards/boards.ts";
import { portSchema } from "../../../actions/firmware/port.ts";
import { targetSchema } from "../../../actions/model/target.ts";
import { runDataSchema } from "../../../actions/targets/board-data.ts";
import { profileSchema } from "../../../actions/sdk/profile.ts";

const SCHEMAS = {
  board: boardSchema,
  checks: rulesSchema,
  export: targetSchema,
  firmware: portSchema,
  run: runDataSchema,
  sdk: profileSchema,
};

/** A board that extends another may leave any key out, or remove it with null. The items of a list stay whole. */
function asPatch(schema: z.core.JSONSchema._JSONSchema): z.core.JSONSchema._JSONSchema {
  if (typeof schema === "boolean") return schema;
  const { description, ...shape } = asPartial(schema);
  return { description, anyOf: [shape, { type: "null" }] };
}

function asPartial(schema: z.core.JSONSchema.JSONSchema): z.core.JSONSchema.JSONSchema {
  const { properties, additionalProperties, anyOf, oneOf } = schema;
  return {
    ...schema,
    required: undefined,
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, part]) => [key, asPatch(part)])),
    additionalProperties: additionalProperties && asPatch(additionalProperties),
    oneOf: undefined,
    anyOf: (anyOf ?? oneOf)?.map(asPartial),
  };
}

/** The JSON Schema of each file of a board's folder, by its path. */
export function boardSchemas(): [string, string][] {
  return Object.entries(SCHEMAS).map(([name, schema]) => {
    const shape = asPartial(z.toJSONSchema(schema, { io: "input", target: "draft-7" }));
    for (const form of shape.anyOf ?? [shape])
      form.properties = { $schema: { type: "string" }, ...form.properties };
    const text = JSON.stringify({ title: `A board's ${name}.json`, ...shape }, null, 2);
    return [`data/board-schemas/${name}.json`, `${text}\n`];
  });
}
