import { settings } from "./input.ts";

export const firmwareSettings = settings({});
