import { UserError } from "../formats/errors.ts";
import { DTYPES, type Dtype } from "../formats/pte/dtypes.ts";
import { delegatesOf, kernelCalls, operatorsOf, type Program } from "../formats/pte/program.ts";
import { displayPath } from "../host/files.ts";
import { DELEGATE_NAMES, type DelegateId, type ExecutorchSettings } from "../settings/executorch.ts";
import { OWN_OPERATORS } from "./own-operators.ts";

export interface SelectedOperator {
  name: string;
  /** Absent when the kernel handles every dtype that it can. */
  dtypes?: Dtype[];
}

/** A model, as far as the libraries care. */
export interface NamedProgram {
  path: string;
  program: Program;
}

/** All that the libraries depend on in a set of models: weights and shapes are not in it. */
export interface Selection {
  operators: SelectedOperator[];
  /** Operators whose every call is one that a kernel of ours handles. */
  covered: string[];
  customOperators: string[];
  delegates: DelegateId[];
  /** Whether a model keeps its constants in the old layout. */
  constantBuffer: boolean;
}

function sortedSet<Item extends string>(items: readonly Item[]): Item[] {
  return [...new Set(items)].sort();
}

/** A C++ number with a bit for each dtype that one of the operators needs. */
export function dtypeMask(operators: readonly SelectedOperator[]): string {
  if (operators.some(({ dtypes }) => dtypes === undefined)) return "~0ull";
  const used = new Set<Dtype>(operators.flatMap(({ dtypes }) => dtypes ?? []));
  return `0x${[...used].reduce((mask, dtype) => mask + 2 ** DTYPES[dtype].code, 0).toString(16)}ull`;
}

const INTEGERS_AS_DOUBLES = /^aten::(fmod|pow)\./;

/** A kernel also switches on the dtype that it computes in, which none of its tensors need have. */
function withPromotions(operator: string, used: readonly Dtype[]): Dtype[] {
  const promoted: Dtype[] = ["float32"];
  if (used.includes("bool")) promoted.push("int64");
  if (used.includes("int8") && used.includes("uint8")) promoted.push("int16");
  if (INTEGERS_AS_DOUBLES.test(operator) && used.some((dtype) => !dtype.includes("float")))
    promoted.push("float64");
  return sortedSet([...used, ...promoted]);
}

function delegatesToBuild(model: NamedProgram): DelegateId[] {
  return delegatesOf(model.program).map(({ id }) => {
    if (Object.hasOwn(DELEGATE_NAMES, id)) return id as DelegateId;
    throw new UserError(
      `${displayPath(model.path)} needs the delegate "${id}", which cannot run on a Cortex-M33. These can: ${Object.keys(DELEGATE_NAMES).join(", ")}. Export the model for the board with export-model.`,
    );
  });
}

/** The union of what the models and the settings ask for. */
export function select(settings: ExecutorchSettings, models: readonly NamedProgram[]): Selection {
  const { operators, customOperators, delegates, dtypes } = settings;
  if (models.length + operators.length + customOperators.length + delegates.length === 0)
    throw new UserError('Nothing says which kernels to build. Give a "model", or list "operators".');
  const calls = models.flatMap(({ program }) => kernelCalls(program));
  const callsOf = (name: string): Dtype[][] =>
    calls.filter(({ operator }) => operator === name).map(({ tensors }) => tensors.map(({ dtype }) => dtype));
  const selected: SelectedOperator[] = sortedSet([
    ...operators,
    ...models.flatMap(({ program }) => operatorsOf(program)),
  ])
    .filter((name) => !customOperators.includes(name))
    .map((name) =>
      dtypes === "all" || operators.includes(name)
        ? { name }
        : { name, dtypes: withPromotions(name, callsOf(name).flat()) },
    );
  const isCovered = ({ name, dtypes }: SelectedOperator): boolean =>
    dtypes !== undefined && callsOf(name).every((call) => OWN_OPERATORS.get(name)?.takes(call));
  return {
    operators: selected,
    covered: selected.filter(isCovered).map(({ name }) => name),
    customOperators: sortedSet(customOperators),
    delegates: sortedSet([...delegates, ...models.flatMap(delegatesToBuild)]),
    constantBuffer: models.some(({ program }) => program.constantLayout === "buffer"),
  };
}
