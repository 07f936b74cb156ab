import { settings } from "./input.ts";

export const runSettings = settings({});
