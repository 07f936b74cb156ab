import { settings } from "./input.ts";

export const sdkSettings = settings({});
