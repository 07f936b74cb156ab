// The groups that reports speak in. Folders are matched by their whole names, since a project's own
// folder is often called something like "executorch_demo".
import { baseName } from "./items.ts";
import { LTO_OBJECT, type Origin } from "./origins.ts";

export const GROUP = {
  application: "Your code",
  unattributed: "Unattributed (LTO)",
  padding: "Padding",
  linker: "Linker",
  model: "Model",
  pools: "Pools",
  kernel: "Kernel: ",
  cLibrary: "C library",
  cppLibrary: "C++ library",
  compilerRuntime: "Compiler runtime",
  executorch: "ExecuTorch core",
  int8Layers: "Kernel: int8 layers",
  kernelUtilities: "Kernel utilities",
  runner: "et-cm33 runner",
};

const BY_LIBRARY: [RegExp, string][] = [
  [/^lib(stdc\+\+|supc\+\+|c\+\+|c\+\+abi|unwind)(_nano|_s)?\.a$/, GROUP.cppLibrary],
  [/^lib([cgm](_nano|_s)?|nosys|rdimon(_nano)?|semihost|dummyhost|crt0.*|cr_\w+)\.a$/, GROUP.cLibrary],
  [/^lib(gcc|clang_rt\..*|compiler_builtins)\.(a|rlib)$/, GROUP.compilerRuntime],
  [/^libNeutron(Driver|Firmware)|^libethosu_core_driver/, "NPU driver"],
  [/^libet_cm33_layers\.a$/, GROUP.int8Layers],
  [/^libet_cm33_tensors\.a$/, "Kernel: float layers and copies"],
  [/^libcmsis[-_]?nn/i, "CMSIS-NN"],
  [/delegate_ethos_?u/i, "Delegate: Ethos-U"],
  [/(delegate|backend).*neutron|neutron.*(delegate|backend)/i, "Delegate: Neutron"],
];

const BY_OBJECT: [RegExp, string][] = [
  [/^(EthosUBackend|VelaBinStream)/, "Delegate: Ethos-U"],
  [/^NeutronBackend/, "Delegate: Neutron"],
  [/^ethosu_(driver|device|pmu)/, "NPU driver"],
  [/^arm_(nn_?\w+|\w+_s(4|8|16)(_\w+)?)\./, "CMSIS-NN"],
  [/^crt(0|i|n|begin|end)\.o$/, GROUP.cLibrary],
  [/^Register(CodegenUnboxed)?Kernels/, GROUP.executorch],
];

const KERNEL_LIBRARY = /^lib(portable|quantized|optimized|cortex_m|kernels)_|kernels?\.a$|ops_lib/;
const EXECUTORCH_LIBRARY = /^lib(executorch|extension_)/;
const EXECUTORCH_PATH = /\/executorch\/(runtime|schema|extension|kernels)\//;
const SDK_OBJECT = /^(fsl_|startup_|system_|stm32\w+_(hal|ll)|nrfx?_|cy_|em_)/i;
const SDK_LIBRARY = /^lib(McuxSDK|zephyr|kernel|isr_tables|(arch|soc|drivers|subsys|modules|lib)__)/i;
const SDK_PATH = /\/(mcuxsdk|pico-sdk|\.pico-sdk|CMSIS|mbed-os|\w+_HAL_Driver)\//;

function firstMatch(rules: [RegExp, string][], name: string): string | undefined {
  return rules.find(([pattern]) => pattern.test(name))?.[1];
}

export function groupOfOrigin({ library, object, path, isRunner }: Origin): string {
  if (object === "") return GROUP.linker;
  if (object === LTO_OBJECT) return GROUP.unattributed;
  const name = baseName(object);
  const known = firstMatch(BY_LIBRARY, library) ?? firstMatch(BY_OBJECT, name);
  if (known) return known;
  const isKernelCode = KERNEL_LIBRARY.test(library) || path.includes("/executorch/kernels/");
  if (isKernelCode || EXECUTORCH_LIBRARY.test(library) || EXECUTORCH_PATH.test(path)) {
    const operator = /^op_+(\w+)/.exec(name)?.[1];
    if (operator) return GROUP.kernel + operator;
    if (/^(arithmetic|convolution|depthwise|fully_connected)\./.test(name) && library.includes("cortex_m"))
      return GROUP.int8Layers;
    return isKernelCode || /_util\.|^(unary_)?ufunc|^delinearize/.test(name)
      ? GROUP.kernelUtilities
      : GROUP.executorch;
  }
  if (isRunner) return GROUP.runner;
  return SDK_OBJECT.test(name) || SDK_LIBRARY.test(library) || SDK_PATH.test(`/${path}`)
    ? "SDK"
    : GROUP.application;
}

/** Without debug information, link-time optimisation leaves only names to go by. */
const BY_SYMBOL: [RegExp, string][] = [
  [/^executorch::backends::arm::/, "Delegate: Ethos-U"],
  [/^torch::executor::neutron::/, "Delegate: Neutron"],
  [/^ethosu_/, "NPU driver"],
  [/^et_cm33::layers::/, GROUP.int8Layers],
  [/^et_cm33::(quantize|kernels|own)::/, GROUP.kernelUtilities],
  [/^et_cm33/, GROUP.runner],
  [/^(torch::executor|cortex_m)::/, GROUP.kernelUtilities],
  [/^(executorch|executorch_flatbuffer|flatbuffers)::/, GROUP.executorch],
  [/^(std|__gnu_cxx|__cxxabiv1)::/, GROUP.cppLibrary],
];

/** "Stack", "Heap" or both, for a section that reserves them. */
export function groupOfReservation(sectionName: string): string | undefined {
  const words = sectionName.toLowerCase().split(/[^a-z]+/);
  const [heap, stack] = [
    words.includes("heap"),
    words.some((word) => /^(c|main|irq)?stack(fill)?$/.test(word)),
  ];
  return heap && stack ? "Heap and stack" : heap ? "Heap" : stack ? "Stack" : undefined;
}

const SMALLEST_BUFFER = 256;

/** What a symbol is for, where that says more than the file that it is in. */
export function groupOfSymbol(
  symbol: string,
  input: string,
  size: number,
  origin: Origin,
): string | undefined {
  if (size >= SMALLEST_BUFFER && !input.startsWith(".text") && !symbol.endsWith(")")) {
    const name = symbol.slice(symbol.lastIndexOf(":") + 1);
    if (
      /model_?(pte|data)|embedded_?model|^et_cm33_(model$|pte_)/i.test(name) ||
      /^\.?(network_)?model(_sec|data)?$/.test(input)
    )
      return GROUP.model;
    if (/pool|arena|scratch|planned_?(buffer|memory)/i.test(name)) return GROUP.pools;
    if (/stacks?$/i.test(name)) return "Stack";
    if (/heap$/i.test(name)) return "Heap";
  }
  if (origin.object !== LTO_OBJECT) return undefined;
  const withoutResult = symbol.replace(/^[\w*&]+ /, "");
  const operator = /^(?:torch::executor|cortex_m)::native::_*(\w+?)_out\b/.exec(withoutResult)?.[1];
  return operator ? GROUP.kernel + operator : firstMatch(BY_SYMBOL, withoutResult);
}
