import fc from "fast-check";
import { expect, test } from "vitest";
import { scratch } from "../support/files.ts";
import { type BoardId, drive, link, readUntil } from "./support.ts";

const SEED = Number(process.env.MASK_SEED ?? 1);
const PROGRAMS = 60;
/** NMI, SVCall, PendSV, SysTick and four interrupts. */
const EXCEPTIONS = [2, 11, 14, 15, 16, 17, 18, 19];

const any = fc.constantFrom;
const fill = (...parts: (string | fc.Arbitrary<string | number>)[]) =>
  fc.tuple(...parts.map((part) => (typeof part === "string" ? any(part) : part))).map((all) => all.join(""));
const level = any(0, 0x20, 0x40, 0x60, 0x80, 0xa0, 0xc0, 0xe0);
const lines = fc.integer({ min: 1, max: 15 });
const move = any("MSR(", "MSR_IN_IT(", "WRITE(");

const statement = fc.oneof(
  fill('CPS("', any("cpsid i", "cpsie i", "cpsie i", "cpsid f", "cpsie f", "cpsie if"), '");'),
  fill(move, any("basepri", "basepri", "basepri_max"), ", ", level, ");"),
  fill(move, any("primask", "faultmask"), ", ", any(0, 0, 1), ");"),
  { weight: 3, arbitrary: fill("ISPR(0) = ", lines, ";") },
  fill("REG(0xE000EF00) = ", any(0, 1, 2, 3), ";"),
  fill("REG(", any("0xE000E100", "0xE000E100", "0xE000E180", "0xE000E280"), ") = ", lines, ";"),
  fill("ICSR = 1u << ", any(31, 28, 28, 27, 26, 26, 25), ";"),
  fill("PRIORITY(", any(...EXCEPTIONS.slice(1)), ") = ", level, ";"),
  any("look();", "call_supervisor();", "BARRIER();"),
  fill("AIRCR = 0x05FA0000 | ", any(0, 5, 6, 7), " << 8;"),
);
const statements = (length: number) =>
  fc.array(statement, { minLength: length, maxLength: length }).map((all) => all.join("\n"));
const program = fc.record({
  thread: statements(30),
  handlers: fc.tuple(...EXCEPTIONS.map(() => statements(3))),
});

function source(): string {
  const programs = fc.sample(program, { seed: SEED, numRuns: PROGRAMS, unbiased: true });
  const functions = programs.map(({ thread, handlers }, index) => {
    const cases = handlers.map((body, at) => `case ${EXCEPTIONS[at]}: ${body} break;`);
    return `static void handlers${index}(uint32_t number) { switch (number) { ${cases.join("\n")} } }
      __attribute__((noinline)) static void program${index}(void) { begin(handlers${index}); ${thread} look(); }`;
  });
  const calls = programs.map((_, index) => `program${index}();`);
  return `${functions.join("\n")}\nvoid program(void) { ${calls.join(" ")} begin(0); }`;
}

test("random masks, priorities and pends enter the same handlers at the same places as on QEMU", async () => {
  const folder = scratch({ "drawn.h": source() });
  const run = async (via: "qemu" | "emulator", board: BoardId) => {
    const elf = link("masks.c", board, "-O1", `-I${folder}`);
    return (await drive(via, board, elf, (target) => readUntil(target, "\ndone\n"))).seen.split("\nprogram:");
  };
  const [qemu, emulator] = await Promise.all([run("qemu", "qemu"), run("emulator", "imx93")]);
  expect(emulator).toEqual(qemu);
  expect(qemu).toHaveLength(PROGRAMS + 2);
  const nested = qemu.filter((line) => /\[[^\]]*\[/.test(line));
  expect(nested.length).toBeGreaterThan(PROGRAMS / 5);
});
