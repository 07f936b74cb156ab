import fs from "node:fs";
import path from "node:path";
import { describe, expect, it } from "vitest";
import {
  describeBound,
  describeGaps,
  describeOverflow,
  overflows,
} from "../../actions/memory/stack/wording.ts";
import { tool } from "../memory/link.ts";
import { link, mainStack, namesOf, stacksIn } from "./programs.ts";

const TWO = "FRAME(small, 40) FRAME(large, 1000)";
const assembly = (name: string, body: string) =>
  `void ${name}(void); __asm(".syntax unified; .text; .global ${name}; .thumb_func; ${name}: ${body}; .ltorg; .size ${name}, . - ${name}");`;

describe("direct calls", () => {
  it("shows the path that overflows, on a branch that may never run", () => {
    const stack = mainStack("FRAME(report, 6000) int main(void) { if (input) report(); return 0; }");
    expect(describeBound(stack)).toBe("at most 6,008 B of 4,096 B");
    expect(overflows(stack)).toBe(true);
    expect(describeOverflow(stack).split("\n")).toEqual([
      expect.stringMatching(/has 4,096 B, and these direct calls take 6,008 B.*those of report/),
      "  Frame    Depth  Function",
      "    0 B      0 B  Reset_Handler",
      "    8 B      8 B  main",
      "6,000 B  6,008 B  report",
    ]);
  });

  it("does not add a frame that a tail call has released", () => {
    const stack = mainStack(
      `FRAME(second, 3000)
      KEPT void first(void) { { volatile char room[3000]; room[input] = 1; } second(); }
      int main(void) { first(); return 0; }`,
      { flags: ["-O2"] },
    );
    expect(stack).toMatchObject({ bound: 3008, complete: true });
  });

  it.each([
    ["a constant argument rules out", "KEPT void maybe(int on) { if (on) huge(); input = 0; }", "maybe(0)"],
    ["follows a failed assertion", "KEPT void panic(void) { huge(); for (;;); }", "if (input) panic()"],
    ["runs on the process stack", "", `__asm volatile("msr control, %0" :: "r"(2)); huge()`],
    [
      "goes through a table",
      "FRAME(tiny, 8) void (*const table[])(void) = { tiny, huge };",
      "table[input]()",
    ],
  ])("counts a path that %s, but does not fail it", (_, functions, statement) => {
    const stack = mainStack(`FRAME(huge, 6000) ${functions} int main(void) { ${statement}; return 0; }`);
    expect(stack.bound).toBeGreaterThan(6000);
    expect(overflows(stack)).toBe(false);
  });

  it("fails the path that a constant argument chooses", () => {
    const source =
      "FRAME(huge, 6000) KEPT void maybe(int on) { if (on) huge(); input = 0; } int main(void) { maybe(0); maybe(5); }";
    expect(overflows(mainStack(source))).toBe(true);
  });

  it("folds the end of a very long path", () => {
    const chain = Array.from({ length: 300 }, (_, n) => `KEPT void f${n + 1}(void) { f${n}(); input = 0; }`);
    const stack = mainStack(`FRAME(f0, 8) ${chain.join("")} int main(void) { f300(); return 0; }`);
    expect(stack).toMatchObject({ bound: 8 * 302, complete: true });
    expect(stack.path.at(-1)).toEqual({ name: "204 more frames", bytes: 8 * 204 });
  });

  it.each([[[]], [["--specs=nano.specs"]], [["-flto"]]])(
    "bounds newlib's start-up, constructors and printf with %j",
    (flags) => {
      const stack = mainStack(
        `#include <stdio.h>
      __attribute__((constructor)) void early(void) { volatile char room[3500]; room[input] = 1; }
      int main(void) { printf("%d", input); for (;;); }`,
        { flags, reset: "_start" },
      );
      expect(describeGaps(stack)).toEqual([]);
      expect(namesOf(stack.path)).toContain("early");
      expect(namesOf(stack.directPath)).toContain("main");
    },
  );
});

describe("what is resolved", () => {
  it.each([
    ["a constant table", "void (*const table[])(void) = { small, large, small };", "table[input]()"],
    [
      "a table of records",
      `const struct { int key; void (*run)(void); } rows[] = { {1, small}, {2, large}, {3, small} };`,
      "for (int i = 0; i < 3; i++) if (rows[i].key == input) rows[i].run()",
    ],
    [
      "an argument",
      "KEPT void run(void (*f)(void)) { f(); input = 0; } KEPT void pass(int a, int b, int c, int d, void (*f)(void)) { run(f); }",
      "run(small); pass(1, 2, 3, 4, large)",
    ],
    ["a choice", "", "void (*f)(void) = input ? small : large; input = 0; f()"],
    [
      "a computed jump",
      assembly(
        "unrolled",
        "push {r4, lr}; adr r1, 1f; sub r1, r1, r0, lsl #2; orr r1, #1; bx r1; bl large; bl small; .balign 4; 1: pop {r4, pc}",
      ),
      "unrolled()",
    ],
    [
      "assembly that runs on",
      assembly(
        "first",
        "push {r4, lr}; .size first, 2; .thumb_func; second: bl large; pop {r4, pc}; .size second, 6; .thumb_func; last: bx lr",
      ).replace(".size first, . - first", ""),
      "first()",
    ],
    [
      "longjmp's receiver",
      "void *place[5]; KEPT void leave(void) { __builtin_longjmp(place, 1); }",
      "if (__builtin_setjmp(place)) large(); else leave()",
    ],
  ])("follows %s", (_, functions, statement) => {
    for (const level of ["-O0", "-O2"]) {
      const stack = mainStack(`${TWO} ${functions} int main(void) { ${statement}; return 0; }`, {
        flags: [level],
      });
      expect(describeGaps(stack), level).toEqual([]);
      expect(namesOf(stack.path).at(-1), level).toBe("large");
    }
  });

  it("keeps apart the callers of a function that calls its argument", () => {
    const stack = mainStack(`${TWO} KEPT void run(void (*f)(void)) { f(); input = 0; }
      KEPT void deep(void) { volatile char room[800]; run(small); room[input] = 1; }
      int main(void) { run(deep); run(large); return 0; }`);
    expect(stack).toMatchObject({ bound: 1016, complete: true });
  });

  it("follows ExecuTorch to its kernels, their helpers and its delegates", () => {
    const source = (delegateBytes: number) => `
      namespace executorch::runtime {
      struct KernelRuntimeContext {}; struct EValue; template <class T> struct Span { T* data; int size; };
      using Kernel = void (*)(KernelRuntimeContext&, Span<EValue*>);
      struct Backend { KEPT virtual void init() {} KEPT virtual void execute() { volatile char room[${delegateBytes}]; room[input] = 1; } };
      struct Method { Kernel* kernels; Backend* backend; void step(); };
      KEPT void Method::step() { KernelRuntimeContext context; kernels[input](context, {}); backend->execute(); input = 0; }
      FRAME(convert, 1000)
      struct Helpers { void (*load)(); };
      KEPT void apply(Helpers* helpers) { helpers->load(); input = 0; }
      KEPT void add(KernelRuntimeContext&, Span<EValue*>) { Helpers helpers{convert}; apply(&helpers); }
      }
      using namespace executorch::runtime;
      Kernel registry[] = { add }; Backend backend; Method method{registry, &backend};
      // As GCC 15 names the model API's function.
      void load(Method*) asm("_ZN7et_cm3312_GLOBAL__N_1L4loadEPv");
      KEPT void load(Method* loaded) { loaded->backend->init(); input = 0; }
      int main() { load(&method); method.step(); return 0; }`;
    for (const [bytes, last] of [
      [500, "convert()"],
      [2000, "Backend::execute()"],
    ] as const) {
      const stack = mainStack(source(bytes), { language: "c++", flags: ["-fno-rtti", "-fno-exceptions"] });
      expect(describeGaps(stack)).toEqual([]);
      expect(namesOf(stack.path).at(-1)).toBe(`executorch::runtime::${last}`);
    }
  });
});

describe("what has no bound", () => {
  it.each([
    ["recursion", "KEPT void here(void) { if (input) here(); input = 0; }"],
    [
      "recursion",
      "void here(void); KEPT void run(void (*f)(void)) { f(); } KEPT void other(void) { here(); input = 1; } KEPT void here(void) { if (input) run(other); input = 0; }",
    ],
    ["dynamic", "KEPT void here(void) { volatile char room[input]; room[0] = 1; }"],
    ["dynamic", "KEPT void here(void) { *(volatile char *)__builtin_alloca(input) = 1; for (;;); }"],
    ["dynamic", assembly("here", "1: push {r0}; subs r0, #1; bne 1b; bx lr")],
    ["pointer", "void (*hook)(void) = small; KEPT void here(void) { hook(); }"],
    ["pointer", "void (*hooks[])(void) = { small, large }; KEPT void here(void) { hooks[input](); }"],
    [
      "pointer",
      "KEPT void change(void (**f)(void)) { *f = large; } KEPT void here(void) { void (*f)(void) = small; change(&f); f(); }",
    ],
    ["pointer", "KEPT void here(void) { *(volatile int *)0xE000ED08 = 0x20000400; }"],
    ["code", "KEPT void here(void) { ((void (*)(void))0x03000101)(); }"],
  ])("names %s (case %#)", (kind, functions) => {
    for (const level of ["-O0", "-O2"]) {
      const stack = mainStack(`${TWO} ${functions} int main(void) { here(); return 0; }`, { flags: [level] });
      expect(stack.gaps, level).toContainEqual({
        kind,
        name: expect.stringMatching(/here|other|0x03000100/),
        address: expect.any(Number),
      });
      expect(describeBound(stack)).toMatch(/^at least/);
      expect(overflows(stack)).toBe(false);
    }
  });

  it("gives nothing for a stripped file", () => {
    const { folder } = link("int main(void) { return 0; }");
    tool(folder, "arm-none-eabi-strip", "app.elf");
    expect(stacksIn(fs.readFileSync(path.join(folder, "app.elf")))).toEqual([]);
  });
});

describe("handlers", () => {
  const FLOAT = "volatile float level; KEPT void scale(void) { level *= 3; }";
  const RESERVED = Array<string>(14).fill("0");

  it("nests them all, with the FPU's registers above code that uses it", () => {
    const stack = mainStack(
      `${TWO} ${FLOAT} KEPT void stuck(void) { for (;;); }
      int main(void) { *(volatile char *)0xE000E400 = input; return 0; }`,
      {
        handlers: [...RESERVED, "small", "scale", "large", "stuck", "stuck"],
      },
    );
    expect(stack.path.filter(({ via }) => via === "exception").map(({ bytes }) => bytes)).toEqual([
      36, 108, 36, 36,
    ]);
    expect(stack).toMatchObject({ bound: 1040 + 216, direct: 0, complete: true });
  });

  it.each([
    ["", 1],
    ["LEVEL[2] = 0x20; LEVEL[input] = 0x40; LEVEL[4] = 0x60; LEVEL[5] = 0x80;", 5],
    [
      "NVIC_SetPriority(0, 1); NVIC_SetPriority(input, 2); NVIC_SetPriority(2, 3); NVIC_SetPriority(3, 4);",
      5,
    ],
    ["NVIC_SetPriority(0, input);", 8],
    ["LEVEL[3] = input;", 8],
    ["for (int line = 0; line < input; line++) LEVEL[line] = line << 5;", 8],
    ["((volatile int *)LEVEL)[input] = 0x20406080;", 8],
    ["poke(LEVEL + 1);", 8],
  ])("nests no more interrupts than there are priorities after `%s`", (statement, count) => {
    const stack = mainStack(
      `#define LEVEL ((volatile unsigned char *)0xE000E400)
      ${TWO} static KEPT void NVIC_SetPriority(int line, int level) { LEVEL[line] = level << 5; }
      KEPT void poke(volatile unsigned char *at) { *at = input; }
      int main(void) { ${statement} return 0; }`,
      { handlers: [...RESERVED, ...Array<string>(7).fill("small"), "large"] },
    );
    expect(stack.path.filter(({ via }) => via === "exception")).toHaveLength(count);
    expect(namesOf(stack.path)).toContain("large");
  });

  it.each([
    ["fsl_lpi2c.c", "large", true],
    ["fsl_lpi2c.c", "any", false],
    ["mine.c", "large", false],
  ])("follows the callback that %s is given as `%s`: %s", (file, callback, complete) => {
    const stack = mainStack(
      `__asm(".file \\"${file}\\""); ${TWO} static void (*volatile callback)(void); void (*any)(void);
      KEPT void LPI2C_MasterTransferCreateHandle(int base, int handle, void (*given)(void)) { callback = given; }
      KEPT void LPI2C_MasterTransferHandleIRQ(void) { callback(); }
      int main(void) { LPI2C_MasterTransferCreateHandle(0, 0, ${callback}); return 0; }`,
      { handlers: [...RESERVED, "LPI2C_MasterTransferHandleIRQ"] },
    );
    expect([stack.complete, namesOf(stack.path).includes("large")]).toEqual([complete, complete]);
  });

  it("counts one that is installed at run time", () => {
    const install = `KEPT void install(int line, void (*f)(void)) { (*(void (**volatile *)(void))0xE000ED08)[line + 16] = f; }`;
    const known = mainStack(`${TWO} ${install} int main(void) { install(input, large); return 0; }`);
    expect([namesOf(known.path).at(-1), known.complete]).toEqual(["large", true]);
    const unknown = mainStack(`${install} void (*any)(void); int main(void) { install(3, any); return 0; }`);
    expect(unknown.gaps).toMatchObject([{ kind: "pointer", name: "install" }]);
  });

  it.each([
    ["", false],
    ["*(volatile int *)0xE000E100 = 1;", false],
    ["*(volatile int *)0xE000E100 = 2;", true],
    ["((volatile int *)0xE000E100)[input >> 5] = 1 << input;", true],
    ["poke((int *)0xE000E100, 2);", true],
  ])("counts the handler of NXP's driver after `%s`: %s", (statement, isCounted) => {
    const stack = mainStack(
      `FRAME(UART_DriverIRQHandler, 400) KEPT void poke(int *at, int word) { *at = word; }
      int main(void) { ${statement} return 0; }`,
      { handlers: [...RESERVED, "0", "UART_DriverIRQHandler"] },
    );
    expect(stack.bound > 400).toBe(isCounted);
  });
});

describe("FreeRTOS", () => {
  const KERNEL = `void *volatile pxCurrentTCB;
    KEPT int xTaskCreate(void (*entry)(void), const char *name, unsigned words, void *argument) { pxCurrentTCB = entry; return 1; }`;

  it("gives each task its own stack, also through a wrapper", () => {
    const [main, ...tasks] = stacksIn(
      link(`${TWO} ${KERNEL} volatile float level; KEPT void filter(void) { for (;;) level *= 3; }
        KEPT void spawn(unsigned words, void (*entry)(void)) { xTaskCreate(entry, "spawned", words, 0); }
        int main(void) { xTaskCreate(small, "blink", 64, 0); xTaskCreate(filter, "filter", 128, 0); spawn(200, large); }`)
        .bytes,
    );
    expect(main!.bound).toBeLessThan(40);
    expect(
      Object.fromEntries(
        tasks.map((task) => [task.name, [task.size, task.bound, task.complete, overflows(task)]]),
      ),
    ).toEqual({
      blink: [256, 40 + 36 + 52, true, false],
      filter: [512, 108 + 52 + 64, true, false],
      spawned: [800, 1000 + 36 + 52, true, true],
    });
  });

  it.each([
    [600, 608],
    [1000, 2016],
  ])("counts a failure's report of %i B on the main stack, and on no task's", (bytes, bound) => {
    const [main, task] = stacksIn(
      link(`${KERNEL} FRAME(report, ${bytes}) KEPT void et_cm33_stop(void (*run)(void)) { run(); for (;;); }
        KEPT void work(void) { if (input) et_cm33_stop(report); input = 0; }
        int main(void) { xTaskCreate(work, "Tmr Svc", 64, 0); }`).bytes,
    );
    expect(main).toMatchObject({ bound, complete: true });
    expect(task).toMatchObject({ name: "Tmr_Svc", bound: 8 + 36 + 52, complete: true });
  });

  it("says so when a task's entry is not known", () => {
    const [, task] = stacksIn(
      link(`${KERNEL} void (*entry)(void); int main(void) { xTaskCreate(entry, "any", 64, 0); }`).bytes,
    );
    expect(task).toMatchObject({ name: "any", complete: false, gaps: [{ kind: "task", name: "main" }] });
  });
});
