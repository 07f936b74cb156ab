"""Stores each constant of a method once. The runtime spends RAM on every value, and most are repeats."""

from typing import Any

from executorch.exir import schema

from .kernels import ON_NUMBERS

SCALARS = (schema.Null, schema.Int, schema.Bool, schema.Double, schema.String)
# Their items are the indices of other values.
LISTS = (schema.IntList, schema.TensorList, schema.OptionalTensorList)
NO_TENSOR = -1


def only_writes_tensors(plan: Any) -> bool:
    """Control flow and arithmetic on sizes write to numbers, which then are no constants."""
    calls = schema.KernelCall | schema.DelegateCall
    return not any(op.name.startswith(("executorch_prim::", *ON_NUMBERS)) for op in plan.operators) and all(
        isinstance(instruction.instr_args, calls)
        for chain in plan.chains
        for instruction in chain.instructions
    )


def share_constants(plan: Any) -> None:
    """Also drops the values that nothing refers to."""
    if not only_writes_tensors(plan):
        return
    values: list[Any] = []
    places: dict[object, int] = {}

    def keep(index: int) -> int:
        if index == NO_TENSOR:
            return index
        value = plan.values[index].val
        if isinstance(value, schema.Int):
            value = schema.Int(int(value.int_val))
        elif isinstance(value, LISTS):
            value = type(value)([keep(item) for item in value.items])
        # Two static tensors with the same place, shape and type are one to the kernels.
        has_place = isinstance(value, schema.Tensor) and (value.allocation_info or value.data_buffer_idx)
        is_static = has_place and value.shape_dynamism == schema.TensorShapeDynamism.STATIC
        is_shared = isinstance(value, SCALARS + LISTS) or (is_static and index not in ends)
        key = repr(value) if is_shared else index
        if key not in places:
            places[key] = len(values)
            values.append(schema.EValue(value))
        return places[key]

    # The caller may point these at memory of its own.
    ends = {*plan.inputs, *plan.outputs}
    inputs, outputs = [keep(index) for index in plan.inputs], [keep(index) for index in plan.outputs]
    for chain in plan.chains:
        chain.inputs, chain.outputs = [keep(i) for i in chain.inputs], [keep(i) for i in chain.outputs]
        for instruction in chain.instructions:
            instruction.instr_args.args = [keep(index) for index in instruction.instr_args.args]
    plan.values, plan.inputs, plan.outputs = values, inputs, outputs
