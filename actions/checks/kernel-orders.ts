// Which kernels can read which dim orders. The exporter lays tensors out by the same file.
import fs from "node:fs";
import { productPath } from "../host/product.ts";

export type OrderRule =
  | "elementwise"
  | "wantOneOrder"
  | "wantOneOrderAtEnds"
  | "wantContiguous"
  | "wantChannelsLast"
  | "cutOrJoin"
  | "assumeContiguous"
  | "goThroughMemory"
  | "broadcastOverChannels";

const { release, rules } = JSON.parse(
  fs.readFileSync(productPath("python", "et_cm33_export", "kernel_orders.json"), "utf8"),
) as { release: string; rules: Record<OrderRule, { kernels: Record<string, string> }> };

export const RELEASE_READ = release;

/** A rule names a kernel with all its overloads, or with one. */
export function fallsUnder(operator: string, rule: OrderRule): boolean {
  return Object.entries(rules[rule].kernels).some(([space, names]) =>
    names.split(" ").some((name) => `${operator}.`.startsWith(`${space}::${name}.`)),
  );
}
