import { settings } from "./input.ts";

export const checksSettings = settings({});
