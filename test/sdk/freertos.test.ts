import path from "node:path";
import { expect, test } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { provideFreeRtos } from "../../actions/sdk/freertos.ts";
import { scratch } from "../support/files.ts";

test("a board that needs no SDK takes the kernel from the one that is named", async () => {
  const kernel = "rtos/freertos/freertos-kernel";
  const sdk = scratch({ "tools/cmake_toolchain_files/armgcc.cmake": "", [`${kernel}/tasks.c`]: "" });
  const found = await provideFreeRtos({ sdk, gitMirror: scratch() } as any, findBoard("qemu")!, undefined);
  expect(found.kernel).toBe(path.join(sdk, kernel));
});
