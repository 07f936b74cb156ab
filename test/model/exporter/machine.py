"""Runs a .pte on its planned bytes, with PyTorch's operators in the place of the target's kernels.

As on the target, a kernel reads memory in the order that it assumes, whatever the tensor's dim order says.
"""

import torch
from et_cm33_export.kernel_orders import kernels_that
from executorch.exir import schema
from executorch.exir._serialize._program import deserialize_pte_binary
from executorch.exir.tensor import get_scalar_type, stride_from_dim_order

CHANNELS_LAST = [0, 2, 3, 1]
IMAGE_KERNELS = ("conv2d", "pool2d")
CONVERTS = "dim_order_ops::"
ELEMENTWISE = kernels_that("elementwise", "goThroughMemory")
BINARY = kernels_that("elementwise", "broadcastOverChannels")


class Machine:
    def __init__(self, pte):
        loaded = deserialize_pte_binary(pte.read_bytes())
        self.loaded, self.program = loaded, loaded.program
        self.plan = next(plan for plan in self.program.execution_plan if plan.name == "forward")
        # Not zeros: memory that the program does not initialise holds anything.
        self.memory = torch.full((self.plan.non_const_buffer_sizes[1],), 0x55, dtype=torch.uint8)
        for value in (each.val for each in self.plan.values):
            if isinstance(value, schema.Tensor) and value.allocation_info and value.data_buffer_idx:
                own = self.bytes_of(value)
                own.copy_(as_bytes(loaded.mutable_data[value.data_buffer_idx].storage)[: len(own)])

    def bytes_of(self, tensor):
        size = torch.Size(tensor.sizes).numel() * get_scalar_type(tensor.scalar_type).itemsize
        if tensor.allocation_info:
            return self.memory[tensor.allocation_info.memory_offset :][:size]
        return as_bytes(self.program.constant_buffer[tensor.data_buffer_idx].storage)[:size]

    def argument(self, index, order_of):
        value = self.plan.values[index].val
        if isinstance(value, schema.Tensor):
            strides = stride_from_dim_order(value.sizes, order_of(value))
            return (
                self.bytes_of(value).view(get_scalar_type(value.scalar_type)).as_strided(value.sizes, strides)
            )
        if isinstance(value, schema.IntList | schema.TensorList):
            return [self.argument(item, order_of) for item in value.items]
        if isinstance(value, schema.OptionalTensorList):
            return [None if item < 0 else self.argument(item, order_of) for item in value.items]
        return next(iter(vars(value).values()), None)

    def execute(self, call):
        operator = self.plan.operators[call.op_index]
        space, name = operator.name.split("::")
        op = getattr(getattr(getattr(torch.ops, space), name), operator.overload or "default")
        tensors = [
            each for each in (self.plan.values[i].val for i in call.args) if isinstance(each, schema.Tensor)
        ]
        images = [tensor for tensor in tensors if len(tensor.sizes) == 4]
        broadcasts = operator.name in BINARY and any(each.sizes != tensors[0].sizes for each in tensors)

        def order_of(tensor):
            if operator.name.startswith(CONVERTS):
                return list(tensor.dim_order)
            if space == "cortex_m" and (name.endswith(IMAGE_KERNELS) or broadcasts):
                if tensor in (tensors[0], tensors[-1]) or broadcasts:
                    return CHANNELS_LAST
            elif operator.name in ELEMENTWISE and not broadcasts:
                assert len({tuple(image.dim_order) for image in images}) <= 1, f"{name} gets several orders"
            else:
                assert list(tensor.dim_order) == sorted(tensor.dim_order), f"{name} gets {tensor.dim_order}"
            return list(range(len(tensor.sizes)))

        args, named, outs = [], {}, []
        for declared, index in zip(op._schema.arguments, call.args, strict=False):
            value = self.argument(index, order_of)
            if str(declared.real_type) == "ScalarType":
                value = get_scalar_type(value)
            if declared.is_out:
                outs.append(value)
            elif declared.kwarg_only:
                named[declared.name] = value
            else:
                args.append(value)
        if name == "copy_":
            return op(*args)
        functional = getattr(getattr(torch.ops, space), name)
        results = args[0] if operator.name.startswith(CONVERTS) else functional(*args, **named)
        for out, result in zip(outs, results if isinstance(results, tuple) else [results], strict=True):
            out.copy_(result)

    def call(self, inputs):
        """Takes and returns each tensor's bytes."""
        for index, data in zip(self.plan.inputs, inputs, strict=True):
            self.bytes_of(self.plan.values[index].val).copy_(data)
        for instruction in self.plan.chains[0].instructions:
            self.execute(instruction.instr_args)
        outputs = [self.plan.values[index].val for index in self.plan.outputs]
        return [self.bytes_of(tensor).clone().view(get_scalar_type(tensor.scalar_type)) for tensor in outputs]


def as_bytes(data):
    return torch.tensor(list(data), dtype=torch.uint8)
