// Messages over a UART, with the real firmware on QEMU.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { driverFiles, foreignHeaders } from "../../actions/firmware/includes.ts";
import { encodeFrame, MAX_MESSAGE_BYTES } from "../../actions/formats/console-messages.ts";
import { parseBoots } from "../../actions/formats/console-records.ts";
import { consoleLink } from "../../actions/targets/console-link.ts";
import { cliJson } from "../support/cli.ts";
import { fixture, scratch } from "../support/files.ts";

const build = async (app: string) =>
  (
    await cliJson([
      "build-firmware",
      "--board=qemu",
      "--toolchain=system",
      "--layout=mailbox=none",
      "--app",
      app,
    ])
  ).json;

describe("an app with messages", () => {
  let elf: string;
  beforeAll(async () => {
    ({ elf } = await build(fixture("messages/echo")));
  });

  /** `line` is what the wire does to the frame with this count. */
  async function echo(messages: Buffer[], line: (frame: Uint8Array, count: number) => Uint8Array) {
    const qemu = spawn("qemu-system-arm", [
      ...["-M", "mps2-an505", "-nodefaults", "-display", "none", "-kernel", elf],
      ...["-chardev", "stdio,id=uart,signal=off", "-serial", "chardev:uart"],
    ]);
    let [text, frames] = ["", 0];
    qemu.stdout.setEncoding("latin1").on("data", (chunk) => (text += chunk));
    const link = consoleLink({
      read: () => text,
      send: (frame) => void qemu.stdin.write(line(frame, frames++)),
    });
    const patiently = { timeout: 600_000, interval: 2 };
    try {
      for (const message of [...messages, Buffer.from("end")])
        await vi.waitUntil(() => link.send(message), patiently);
      await vi.waitUntil(async () => (await link.isOpen()) && parseBoots(text).at(-1)?.verdict, patiently);
      expect(parseBoots(text)).toMatchObject([{ intact: true, verdict: { fields: { result: "pass" } } }]);
      return await link.receive();
    } finally {
      qemu.kill("SIGKILL");
    }
  }

  const SIZES = [1, 63, 64, 65, 128, MAX_MESSAGE_BYTES];
  const messages = [
    ...SIZES.map((size) => Buffer.from(Array.from({ length: size }, (_, index) => (index * 7) % 256))),
    encodeFrame(Buffer.from("a frame inside a frame"), 7),
  ];
  const replies = [Buffer.from("hello"), ...messages.map((message) => Buffer.from(message).reverse())];

  test("gets each one whole and in order, at any size and with any bytes", async () => {
    expect(await echo(messages, (frame) => frame)).toEqual(replies);
  });

  test("gets each one once over a line that damages, cuts and repeats", async () => {
    const mishaps: Record<number, (frame: Buffer) => Buffer> = {
      0: (frame) => Buffer.concat([Buffer.from("ETM noise"), frame]),
      1: (frame) => frame.fill(0xee, 20, 21),
      3: (frame) => Buffer.concat([frame, frame]),
      4: (frame) => frame.fill(0xff, 10, 12),
      6: (frame) => frame.subarray(0, -3),
    };
    expect(await echo(messages, (frame, count) => mishaps[count]?.(Buffer.from(frame)) ?? frame)).toEqual(
      replies,
    );
  });
});

test("an app that does not include the header links none of it", async () => {
  const { map } = await build(
    scratch({ "main.c": '/*\n#include "et_cm33/messages.h"\n*/ int app_main(void) { return 0; }' }),
  );
  expect(fs.readFileSync(map, "utf8")).not.toContain("messages");
});

test("an app names a driver by including it, even through a header of its own", () => {
  const root = scratch({
    "app/main.c":
      '#include "audio/input.h"\r\n// #include "fsl_uart.h"\r\nconst char* glob = "/*";\r\n #  include <fsl_pins.h> /* pins */',
    "app/audio/input.h": '#include "input.h"\n#include "fsl_sai.h"\n#include <stdint.h>',
    "sai/fsl_sai.h": "",
    "sai/fsl_sai.c": '#include "fsl_dma.h"',
    ...Object.fromEntries(
      ["dma.h", "dma.c", "pins.h", "uart.h", "uart.c"].map((name) => [`other/fsl_${name}`, ""]),
    ),
  });
  const headers = foreignHeaders({ folder: `${root}/app`, sources: [`${root}/app/main.c`] });
  expect(headers).toEqual(["fsl_pins.h", "fsl_sai.h", "stdint.h"]);
  expect(driverFiles(headers, [`${root}/sai`, `${root}/other`]).map((file) => path.basename(file))).toEqual(
    ["dma.c", "dma.h", "pins.h", "sai.c", "sai.h"].map((name) => `fsl_${name}`),
  );
});
