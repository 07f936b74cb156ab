import { BeyondEmulator } from "./route.ts";

/** The firmware handed its model to an NPU that only a board has. */
export class NpuNotEmulated extends BeyondEmulator {}
