// ExecuTorch calls through pointers in four ways: to a kernel in its registry, to a virtual method
// of an allocator, a loader or a delegate, to its platform layer, and to helpers of its own.
import { calleeOf, type Code } from "./code.ts";
import type { Value } from "./values.ts";

const LIBRARY = /^_ZZ*N[KLRO]*(10executorch|5torch|8cortex_m|3c10)/;
/** Link-time optimisation moves the library's code into these functions of the model API. */
const MODEL_API =
  /^et_cm33_(step|model_)|^_ZZ?N(21et_cm33_loaded_method|7et_cm33(6engine|12_GLOBAL__N_1L?(4load|3run)))/;
const OUR_KERNELS = /^_ZZ*NK?7et_cm33/;
const DISPATCHER = /^et_cm33_step|7runtime\w*6Method(4step|7execute|19execute_instruction)E/;
const KERNEL = /20KernelRuntimeContextE(N\w*4SpanIPN\w*6EValueEEE|PPN\w*6EValueE)($|\.)/;
const ALLOCATE = /8allocateE/;
/** A vtable's methods follow an offset and a pointer to the type's description. */
const VTABLE_HEADER = 8;

export class ExecuTorch {
  readonly #code: Code;
  readonly #kernels: number[];
  /** The start of each class's methods, and their end. */
  readonly #vtables: { start: number; end: number }[];
  readonly #methods: number[];
  /** What the methods hand out, such as the function that frees a buffer. */
  readonly #callbacks: number[];
  /** For a function that kernels reach, the helpers whose addresses those kernels take. */
  readonly #helpers = new Map<number, Set<number>>();

  constructor(code: Code) {
    const { image } = (this.#code = code);
    this.#kernels = image.functionsNamed(KERNEL);
    this.#vtables = image.objects
      .filter(({ name }) => name.startsWith("_ZTV"))
      .map(({ address, size }) => ({ start: address + VTABLE_HEADER, end: address + size }))
      .filter((table) => image.pointersIn(table).some((each) => this.#is(each, /10executorch|8allocateEjj/)));
    this.#methods = this.#vtables.flatMap((table) => image.pointersIn(table));
    this.#callbacks = this.#reach(this.#methods).taken;
    for (const kernel of this.#kernels) {
      const { reached, taken } = this.#reach([kernel]);
      for (const address of reached)
        this.#helpers.set(address, new Set([...(this.#helpers.get(address) ?? []), ...taken]));
    }
  }

  /** Undefined for a caller that is no part of the library. */
  targetsOf(caller: number, pointer: Value): number[] | undefined {
    const helpers = this.#helpers.get(caller);
    const isOurs = this.#is(caller, MODEL_API) || (helpers && this.#is(caller, OUR_KERNELS));
    if (!isOurs && !this.#is(caller, LIBRARY)) return undefined;
    const { image } = this.#code;
    const hook =
      pointer?.kind === "variable" ? image.pointersIn({ start: pointer.n, end: pointer.n + 4 }) : [];
    if (hook.length > 0) return image.functionsNamed(/12register_pal/).length > 0 ? undefined : hook;
    const methods =
      pointer?.kind === "field"
        ? this.#methodsAt(pointer.n)
        : this.#methods.filter((each) => !helpers || this.#is(each, ALLOCATE));
    if (helpers) return [...methods, ...helpers];
    // A pointer that comes from elsewhere than a kernel's or a method's own code is the user's.
    if (this.#is(caller, DISPATCHER)) return [...methods, ...this.#callbacks, ...this.#kernels];
    return [...methods, ...this.#callbacks];
  }

  #is(address: number, pattern: RegExp): boolean {
    return this.#code.image.isNamed(address, pattern);
  }

  #methodsAt(offset: number): number[] {
    return this.#vtables.flatMap(({ start, end }) =>
      offset < 0
        ? []
        : this.#code.image.pointersIn({ start: start + offset, end: Math.min(start + offset + 4, end) }),
    );
  }

  /** All that `roots` call or point to, and among those the ones that they point to. */
  #reach(roots: number[]): { reached: Set<number>; taken: number[] } {
    const { image } = this.#code;
    const [reached, taken] = [new Set(roots), new Set<number>()];
    for (const address of reached) {
      const { calls, constants } = this.#code.at(address);
      const callees = [...calls.values()].flatMap((call) => calleeOf(call) ?? []);
      for (const callee of callees) reached.add(callee);
      // The C library's pointers stay within it.
      if (!this.#is(address, /^_Z/)) continue;
      for (const word of constants) {
        const table = image.isConstant(word) ? image.objectAround(word) : undefined;
        for (const target of image.isPointer(word) ? [word - 1] : table ? image.pointersIn(table) : []) {
          reached.add(target);
          taken.add(target);
        }
      }
    }
    return { reached, taken: [...taken] };
  }
}
