import { settings } from "./input.ts";

export const patchingSettings = settings({});
