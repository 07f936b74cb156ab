// Where a call through a pointer can go.
import type { Code } from "./code.ts";
import { ExecuTorch } from "./executorch.ts";
import type { Rule } from "./rule.ts";
import { SDK_RULES } from "./sdk-drivers.ts";
import { functionsOf, type Value } from "./values.ts";

const RULES: Rule[] = [
  { callers: /^__libc_init_array$/, arrays: ["__preinit_array", "__init_array"] },
  { callers: /^__libc_fini_array$/, arrays: ["__fini_array"] },
  {
    callers: /^__call_exitprocs$/,
    registered: [[/^__register_exitproc$/, 1]],
  },
  { callers: /^exit$/, targets: /^(_cleanup_r|cleanup_stdio|stdio_exit_handler)$/, mayBeNone: true },
  {
    callers: /^(__sflush_r|__sfvwrite_r|__srefill_r|_fclose_r|_fseeko_r|_ftello_r)($|\.)/,
    targets: /^__s(read|write|seek|close)$|^__seofread$/,
    mayBeNone: true,
    unless: /^_(funopen|fopencookie|fmemopen|open_w?memstream)_r$/,
  },
  {
    callers: /^_?(raise|_sigtramp)(_r)?$/,
    registered: [
      [/^_signal_r$/, 2],
      [/^signal$/, 1],
    ],
  },
  { callers: /^_?(wcr?tomb|mbr?towc)(_r)?$|^_s?vfi?(print|scan)f_r$/, targets: /^__\w+_(wctomb|mbtowc)$/ },
  { callers: /^_Zn[wa]j/, registered: [[/^_ZSt15set_new_handler/, 0]] },
  ...SDK_RULES,
  { callers: /^rpmsg_ns_rx_cb$/, registered: [[/^rpmsg_ns_bind$/, 1]] },
  { callers: /^virtqueue_kick$/, targets: /^virtqueue_notify$/ },
  { callers: /^virtqueue_notification$/, targets: /^rpmsg_lite_[rt]x_callback$/ },
  {
    callers: /^rpmsg_lite_rx_callback($|\.)/,
    targets: /^vq_rx_(free_)?(remote|master)$/,
    registered: [[/^rpmsg_lite_create_ept$/, 2]],
  },
  { callers: /^rpmsg_lite_/, targets: /^vq_[rt]x_(alloc_|free_)?(remote|master)$/ },
  {
    callers:
      /^prv(TimerTask|ProcessExpiredTimer|ProcessReceivedCommands|ReloadTimer|SwitchTimerLists|SampleTimeNow|ProcessTimerOrBlockTask)($|\.)/,
    registered: [
      [/^xTimerCreate(Static)?$/, 4],
      [/^xTimerPendFunctionCall(FromISR)?$/, 0],
    ],
    // The optimiser has changed their arguments, or the whole program's.
    unless: /^xTimer(Create|Pend)\w*\.|\.lto_priv\./,
  },
];

export interface Targets {
  functions: number[];
  /** They are all that a library may call, and not all from this place. It never recurses through them. */
  isSuperset: boolean;
}

export class Pointers {
  readonly #code: Code;
  readonly #executorch: ExecuTorch;
  readonly #byRule = new Map<Rule, number[] | undefined>();

  constructor(code: Code) {
    this.#code = code;
    this.#executorch = new ExecuTorch(code);
  }

  /** Undefined when they are not known. */
  targetsOf(caller: number, pointer: Value): Targets | undefined {
    const { image } = this.#code;
    const rule = RULES.find(({ callers }) => image.isNamed(caller, callers));
    const exact = rule?.arrays ? undefined : (functionsOf(pointer, image) ?? this.#inTable(pointer));
    if (exact) return { functions: exact, isSuperset: false };
    if (rule && !this.#byRule.has(rule)) this.#byRule.set(rule, this.#follow(rule));
    const functions = rule ? this.#byRule.get(rule) : this.#executorch.targetsOf(caller, pointer);
    return functions && { functions: [...new Set(functions)], isSuperset: true };
  }

  /** The functions in the constant table that a pointer was loaded from. */
  #inTable(pointer: Value): number[] | undefined {
    const { image } = this.#code;
    if (pointer?.kind !== "entry" || !image.isConstant(pointer.n)) return undefined;
    const table = image.objectAround(pointer.n);
    if (!table) return undefined;
    // For table[i - 1], a compiler may count from within the object before it.
    const next = pointer.n > table.start ? image.objectAround(table.end) : undefined;
    const functions = image.pointersIn({ start: table.start, end: (next ?? table).end });
    return functions.length > 0 ? functions : undefined;
  }

  #follow({ targets, mayBeNone, arrays = [], registered = [], unless, source }: Rule): number[] | undefined {
    const { image } = this.#code;
    if (unless && image.functionsNamed(unless).length > 0) return undefined;
    if (source && !image.elf.marks.some(({ file = "" }) => source.test(file))) return undefined;
    const named = targets ? image.functionsNamed(targets) : [];
    if (targets && named.length === 0 && !mayBeNone) return undefined;
    const lists = [
      named,
      ...arrays.map((stem) => {
        const array = image.between(`${stem}_start`, `${stem}_end`);
        return array && image.pointersIn(array);
      }),
      ...registered.flatMap(([registrar, index]) =>
        image
          .functionsNamed(registrar)
          .flatMap((address) => this.#code.callsTo(address, index))
          .map((site) => functionsOf(site.arguments[index], image)),
      ),
    ];
    return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
  }
}
