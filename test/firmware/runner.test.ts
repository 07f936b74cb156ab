import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { replyBytes } from "../../actions/formats/console-records.ts";
import {
  checksum,
  decodeReply,
  encodeBatch,
  encodeRequest,
  type Request,
  splitReplies,
} from "../../actions/formats/mailbox.ts";
import { readElf } from "../../actions/host/elf-file.ts";
import { findToolchain } from "../../actions/toolchain/setup.ts";
import { scratch } from "../support/files.ts";
import {
  buildTestFirmware,
  type Mishap,
  standInInput,
  standInMethod,
  standInOutput,
  standInPackage,
} from "../support/firmware.ts";
import { buildPte } from "../support/pte.ts";
import { start } from "./emulator.ts";

const runId = "0123456789abcdef";
const input = new Uint8Array(standInInput.buffer);
const doubled = { runId, outputs: [{ dtype: 6, data: Buffer.from(standInOutput.buffer) }] };
const model = buildPte({ ...standInMethod(), constants: [256] });
const counting = buildPte(standInMethod("counting"));
const SLOT = 4064;
/** One inference for each entry, which says whether the state is reset first. */
const batch = (resets: boolean[], header: Partial<Parameters<typeof encodeBatch>[2]> = {}, slot = SLOT) =>
  encodeBatch(
    resets.map((reset) => ({ inputs: [input], reset })),
    slot,
    { runId, version: 2, ...header },
  );
/** How many inferences the stand-in had counted before each reply. */
const counted = (bytes: Buffer, count: number) =>
  splitReplies(bytes, count).map(
    (reply: Buffer) => (decodeReply(reply) as any).outputs[0].data.readFloatLE() + 4,
  );

describe("the runner, with its model and mailbox in memory", () => {
  let firmware: Awaited<ReturnType<typeof buildTestFirmware>>;
  beforeAll(async () => void (firmware = await buildTestFirmware()), 120_000);

  const run = (bytes: Uint8Array, request: Partial<Request> = {}, shift = 0) =>
    start(firmware.elf, {
      model: bytes,
      request: encodeRequest({ runId, model: bytes, inputs: [input], ...request }),
      shift,
    });
  const suffer = (mishap: Mishap, shift = 0) => run(buildPte(standInMethod(mishap)), {}, shift);

  test("returns every output, and names this firmware, run and model in its verdict", async () => {
    const { verdict, mailbox, record } = await run(model);
    expect(verdict).toMatchObject({
      result: "pass",
      build: firmware.buildId,
      run: runId,
      model: checksum(model),
    });
    expect(decodeReply(mailbox)).toEqual(doubled);
    expect(record("output")?.text).toMatch(/^-4\.000000 -3\.750000 -3\.500000 /);
    expect(record("pool", "method")?.fields.used).toBe("8000");
    expect(record("pool", "scratch")?.fields.used).toBe("64");
    expect(record("data")).toBeUndefined();
  });

  test("prints the reply when asked to", async () => {
    const { boot } = await run(model, { replyOnConsole: true });
    expect(decodeReply(replyBytes(boot))).toEqual(doubled);
  });

  test("serves batch after batch, and keeps the state until a request resets it", async () => {
    const { verdict, earlier, mailbox, record, boot } = await start(firmware.elf, {
      model: counting,
      request: batch([false, false, false], { model: counting, hasMore: true }),
      later: [batch([false, true, false])],
    });
    expect([counted(earlier[0], 3), counted(mailbox, 3)]).toEqual([
      [0, 1, 2],
      [3, 0, 1],
    ]);
    expect([verdict.result, record("ready")?.fields.served, record("time")?.fields.count]).toEqual([
      "pass",
      "3",
      "6",
    ]);
    expect(boot.records.filter(({ kind }) => kind === "output")).toHaveLength(1);
  });

  test.each<[string, Buffer, Buffer[], string]>([
    [
      "another run's id",
      batch([false], { hasMore: true }),
      [batch([false], { runId: "f".repeat(16) })],
      "another run",
    ],
    ["a missing request", batch([false, false]).subarray(0, SLOT), [], "damaged"],
    ["a misaligned slot", batch([false, false], {}, SLOT + 4), [], "damaged"],
    [
      "a slot that ends past the mailbox",
      batch([false, false], {}, 4 << 20).subarray(0, SLOT),
      [],
      "damaged",
    ],
    [
      "a slot too small for the reply",
      encodeBatch([{ inputs: [] }, { inputs: [] }], 64, { runId, version: 2 }),
      [],
      "holds 64 bytes, too few",
    ],
  ])("fails on a batch with %s", async (_, request, later, words) => {
    const { verdict, record } = await start(firmware.elf, { model, request, later });
    expect([verdict.result, record("error")?.text]).toEqual(["fail", expect.stringContaining(words)]);
  });

  test("names the instruction at which an inference fails, aborts or faults", async () => {
    expect((await suffer("error")).record("error")).toMatchObject({
      fields: { status: "0x12", instruction: "0" },
      text: "the inference failed in aten::add.out, instruction 0",
    });
    expect((await suffer("abort")).record("error")?.fields.instruction).toBe("0");
    expect((await suffer("fault")).record("fault")?.fields.instruction).toBe("0");
    expect((await run(Buffer.alloc(512))).record("error")?.fields).not.toHaveProperty("instruction");
  });

  test("runs on ones when there is no request", async () => {
    const { verdict, record, mailbox } = await start(firmware.elf, { model });
    expect(verdict).toMatchObject({ result: "pass", run: "none", model: "none" });
    expect(record("output")?.text).toBe(Array(8).fill("2.000000").join(" "));
    expect(decodeReply(mailbox)).toHaveProperty("problem");
  });

  test("never serves one request twice, even after a failure", async () => {
    const { ram, verdict } = await suffer("error");
    expect(verdict.run).toBe(runId);
    expect((await start(firmware.elf, { model, ram })).verdict).toMatchObject({
      result: "pass",
      run: "none",
    });
  });

  test("runs forward wherever it is, or the method that was asked for", async () => {
    const methods = buildPte({ methods: [standInMethod("error"), standInMethod()] });
    expect((await run(methods)).verdict.result).toBe("pass");
    expect((await run(methods, { method: 0 })).record("error")?.fields.stage).toBe("execute");
    expect((await run(methods, { method: 2 })).record("error")?.text).toContain("no such method");
  });

  test("moves large planned buffers out of the method pool", async () => {
    const { record } = await run(buildPte({ ...standInMethod(), plannedBuffers: [8000, 60_000] }));
    expect(record("pool", "planned")?.fields.used).toBe("8000");
    expect(record("pool", "method")?.fields.used).toBe("0");
  });

  const changed = Buffer.from(model).fill(1, model.length - 1);
  test.each<[string, Uint8Array, Partial<Request>, string, string]>([
    ["no model", Buffer.alloc(512), {}, "model", "no ExecuTorch program (ET12) at 0x80000000"],
    [
      "a truncated model",
      model.subarray(0, -100),
      {},
      "model",
      `truncated: ${model.length - 100} of ${model.length} bytes`,
    ],
    [
      "a truncated model with no header",
      buildPte({ header: "none" }).subarray(0, 40),
      {},
      "model",
      "truncated or corrupt",
    ],
    ["another model than the host's", changed, { model }, "model", "not the one that the host expects"],
    [
      "a missing operator",
      buildPte({ operators: ["aten::add.out", "aten::exp.out"] }),
      {},
      "method",
      "lacks the operator aten::exp.out",
    ],
    [
      "a missing delegate",
      buildPte({ delegates: [{ id: "A\net-cm33 verdict result=pass" }] }),
      {},
      "method",
      "lacks the delegate A?et-cm33",
    ],
    ["too many inputs", model, { inputs: [input, input] }, "inputs", "takes 1 inputs, not 2"],
    ["a short input", model, { inputs: [input.subarray(4)] }, "inputs", "takes 4000 bytes, not 3996"],
    ["a failed inference", buildPte(standInMethod("error")), {}, "execute", "the inference failed"],
    ["an abort", buildPte(standInMethod("abort")), {}, "abort", "abort() was called"],
    [
      "a pool that is too small",
      buildPte(standInMethod("hungry")),
      {},
      "memory",
      "bytes and needs at least 1073741824",
    ],
  ])("fails on %s, and says why", async (_, bytes, request, stage, words) => {
    const { verdict, record, mailbox } = await run(bytes, request);
    expect(verdict).toMatchObject({ result: "fail", run: runId });
    expect(record("error")).toMatchObject({ fields: { stage }, text: expect.stringContaining(words) });
    expect(decodeReply(mailbox)).toHaveProperty("problem");
  });

  test.each([
    [4, "another version"],
    [11, "bytes, too few"],
    [100, "does not match its checksum"],
  ])("refuses a request that is damaged at byte %i", async (offset, words) => {
    const request = encodeRequest({ runId, model, inputs: [input] });
    request[offset] ^= 0x40;
    const { verdict, record } = await start(firmware.elf, { model, request });
    expect(verdict).toMatchObject({ result: "fail", run: "none" });
    expect(record("error")).toMatchObject({
      fields: { stage: "request" },
      text: expect.stringContaining(words),
    });
  });

  test("reports a bus fault with its address and the function", async () => {
    const { verdict, record } = await suffer("fault");
    expect(verdict).toMatchObject({ result: "fail", run: runId });
    expect(record("fault")?.fields).toMatchObject({ kind: "BusFault", address: "0xf0000010" });
    const culprit = readElf(firmware.elf).symbol("read_missing_memory")!;
    expect(Number(record("fault")?.fields.pc) - culprit.address).toSatisfy(
      (at) => at >= 0 && at < culprit.size,
    );
    expect(record("registers")?.fields).toHaveProperty("r12");
  });

  test.each([
    ["undefined", "UsageFault"],
    ["overflow", "StackOverflow"],
  ] as const)("reports %s as a %s", async (mishap, kind) => {
    const { verdict, record } = await suffer(mishap);
    expect([verdict.result, record("fault")?.fields.kind]).toEqual(["fail", kind]);
  });

  test("measures the stack that an inference takes", async () => {
    const used = async (result: ReturnType<typeof run>) =>
      Number((await result).record("pool", "stack")?.fields.used);
    expect(await used(run(model))).toBeLessThan(1024);
    expect(await used(suffer("deep"))).toSatisfy((bytes) => bytes > 21 * 128 && bytes < 21 * 128 + 1024);
  });

  test("counts cycles past the 24 bits of SysTick", async () => {
    const { fields } = (await suffer("slow", 10)).record("time")!;
    expect(Number(fields.cycles) / 2 ** 24).toBeCloseTo(3, 1);
    expect(fields.hz).toBe("20000000");
  });
});

test("optimised at link time, the runner is the same in any folder, and still reports a fault", async () => {
  const { id } = await findToolchain({ toolchain: "system" } as any);
  const built = await Promise.all(
    [1, 2].map(() => {
      const executorch = path.join(scratch(), "package");
      fs.cpSync(standInPackage, executorch, { recursive: true });
      const manifest = path.join(executorch, "executorch.json");
      fs.writeFileSync(
        manifest,
        JSON.stringify({ ...JSON.parse(fs.readFileSync(manifest, "utf8")), lto: id }),
      );
      return buildTestFirmware({ executorch });
    }),
  );
  const [first, second] = built.map(({ folder }) =>
    fs.readFileSync(path.join(folder, "firmware.map"), "utf8"),
  );
  expect(first).toContain("ltrans");
  expect([first, built[0].buildId]).toEqual([second, built[1].buildId]);
  const { record } = await start(built[0].elf, { model: buildPte(standInMethod("fault")) });
  expect(record("fault")?.fields).toMatchObject({ kind: "BusFault", instruction: "0" });
});

describe("the runner, with an embedded model and a serial mailbox", () => {
  let firmware: Awaited<ReturnType<typeof buildTestFirmware>>;
  let embedded: Buffer;
  beforeAll(async () => {
    firmware = await buildTestFirmware({ layout: ["model=embedded", "mailbox=serial"] });
    embedded = fs.readFileSync(firmware.model);
  }, 120_000);

  test("finds the request after noise, and prints every output", async () => {
    const request = Buffer.concat([
      Buffer.from("ETR\xff\0"),
      encodeRequest({ runId, model: embedded, inputs: [input] }),
    ]);
    const { verdict, boot } = await start(firmware.elf, { request });
    expect(verdict).toMatchObject({ result: "pass", run: runId, model: checksum(embedded) });
    expect(decodeReply(replyBytes(boot))).toEqual(doubled);
  });

  test("takes one request after another", async () => {
    const { boot, record } = await start(firmware.elf, {
      request: batch([false], { hasMore: true }),
      later: [batch([true])],
    });
    expect(splitReplies(replyBytes(boot), 2).map((reply) => decodeReply(reply))).toEqual([doubled, doubled]);
    expect(record("time")?.fields.count).toBe("2");
  });

  test("runs by itself when no host answers", async () => {
    const { verdict } = await start(firmware.elf, { shift: 10 });
    expect(verdict).toMatchObject({ result: "pass", run: "none", model: checksum(embedded) });
  });

  test("fails when the host expects another model", async () => {
    const { verdict } = await start(firmware.elf, { request: encodeRequest({ runId, model }) });
    expect(verdict).toMatchObject({ result: "fail", model: checksum(embedded) });
  });
});
