import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, it } from "vitest";
import { Elf } from "../../actions/formats/elf.ts";
import { UserError } from "../../actions/formats/errors.ts";
import { Code } from "../../actions/memory/stack/code.ts";
import { Image } from "../../actions/memory/stack/image.ts";
import { link, stacksIn } from "./programs.ts";

const FUNCTIONS = 30;

/** Each function may call those before it, and always the one just before. */
function program(seed: number) {
  const draws = fc.sample(fc.noBias(fc.nat(1e6)), { seed, numRuns: 2000 });
  const below = (limit: number) => draws.pop()! % limit;
  const functions = Array.from({ length: FUNCTIONS }, (_, index) => {
    const call = (callee = below(index || 1)) =>
      index ? `f${callee}(a + ${below(9)}, x, b, ${below(99)}, input, a)` : "input";
    const statements = [
      () =>
        `{ volatile char room[${1 + below([16, 600, 5000, 70_000][below(4)]!)}]; room[input] = a; b += room[b]; }`,
      () => `if (input == ${below(9)}) return ${call()};`,
      () => `for (int i = 0; i < input; i++) { x = x * ${below(9)}.5f + ${call()}; b += x; }`,
      () =>
        `switch (input) { ${[0, 1, 2, 3, 4, 5].map((n) => `case ${n}: b ^= ${call()} << ${n}; break;`).join(" ")} }`,
      () => `if (input < 0) stop();`,
      () => `b += sum(3, a, b, c, d, e);`,
      () => `{ volatile long long wide = a; wide = wide * b + c; e += wide; }`,
    ];
    const body = Array.from({ length: 1 + below(4) }, () => statements[below(statements.length)]!());
    return `KEPT int f${index}(int a, float x, int b, int c, int d, int e) { ${body.join("\n")} return ${call(index - 1)} + ${below(2) ? "b + e" : 0}; }`;
  });
  return `KEPT __attribute__((noreturn)) void stop(void) { for (;;) input = 0; }
    KEPT int sum(int n, ...) { __builtin_va_list v; __builtin_va_start(v, n); while (input) n += __builtin_va_arg(v, int); return n; }
    ${functions.join("\n")}
    int main(void) { return f${FUNCTIONS - 1}(input, 1, input, input, input, input); }`;
}

const M0 = ["-mcpu=cortex-m0", "-mthumb"];
const BUILDS = [
  ["-O0"],
  ["-Og"],
  ["-Os"],
  ["-O2"],
  ["-O3", "-mpure-code"],
  ["-O2", "-mlong-calls"],
  ["-Os", ...M0],
  ["-O2", ...M0],
];
const ROUNDS = Number(process.env.TEST_STACK_ROUNDS ?? 1);

it.each(
  BUILDS.flatMap((flags, index) =>
    Array.from({ length: ROUNDS }, (_, round) => [flags, 8 * round + index] as const),
  ),
)("finds GCC's own frames and calls with %j, seed %d", (flags, seed) => {
  const { folder, bytes } = link(program(seed), {
    ...(flags.includes(M0[0]!) && { cpu: M0 }),
    flags: [...flags, "-fstack-usage", "-fcallgraph-info"],
  });
  const read = (suffix: string) =>
    fs.readFileSync(
      path.join(
        folder,
        fs.readdirSync(folder).find((name) => name.endsWith(suffix))!,
      ),
      "utf8",
    );
  const elf = new Elf(bytes, "app.elf");
  const code = new Code(new Image(elf), undefined);
  const frames = [...read(".su").matchAll(/:(f\d+)\t(\d+)\tstatic/g)];
  expect(frames).toHaveLength(FUNCTIONS);
  const edges = [...read(".ci").matchAll(/sourcename: "(\w+)" targetname: "(\w+)"/g)];
  for (const [, name, size] of frames) {
    const { frame, calls } = code.at(elf.symbol(name!)!.address);
    expect(frame, name).toBe(Number(size));
    const found = [...calls.values()].flatMap(({ target }) => code.image.namesAt(target!.n - 1));
    const expected = edges
      .filter(([, from, to]) => from === name && /^(f\d|stop|sum)/.test(to!))
      .map(([, , to]) => to);
    expect(found, name).toEqual(expect.arrayContaining(expected));
  }
  const [stack] = stacksIn(bytes);
  expect(stack!.gaps).toEqual([]);
  expect(stack!.bound).toBeGreaterThanOrEqual(Math.max(...frames.map(([, , size]) => Number(size))));
});

it("gives a valid result or a clear error for damaged code and symbols", () => {
  const { bytes } = link(program(1));
  const parts = [".vectors", ".text", ".symtab"].map((name) => new Elf(bytes, "").section(name)!);
  const damage = fc.array(fc.tuple(fc.constantFrom(...parts), fc.noBias(fc.nat()), fc.noBias(fc.nat(255))), {
    minLength: 5,
    maxLength: 200,
    size: "max",
  });
  fc.assert(
    fc.property(damage, (changes) => {
      const copy = Buffer.from(bytes);
      for (const [{ offset, size }, at, byte] of changes) copy[offset + (at % size)] = byte;
      try {
        for (const { bound, path } of stacksIn(copy))
          expect(path.reduce((sum, frame) => sum + frame.bytes, 0)).toBe(bound);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
    { seed: 1, numRuns: 100 * ROUNDS, endOnFailure: true },
  );
});
