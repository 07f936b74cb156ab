import type { LayoutRequest } from "../settings/layout.ts";
import type { VerdictSettings } from "../settings/run.ts";
import type { Journal, Route } from "../targets/route.ts";
import type { Image } from "../targets/start.ts";

/** What one case of a run has to work with. */
export interface Bench {
  firmware: Image;
  route: Route;
  settings: VerdictSettings & { layout?: LayoutRequest };
  journal: Journal;
  setStatus: (status: string) => void;
}
