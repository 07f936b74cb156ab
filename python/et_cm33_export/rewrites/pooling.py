"""Pools and spatial reductions as max_pool2d and avg_pool2d, with arguments that the backends accept."""

from typing import Any

from torch import Tensor
from torch._ops import OpOverload

from .recorder import aten, made_only_for_this_by, plain, rewrite
from .shapes import as_image, as_rows, reshape

max_pool, average_pool = aten.max_pool2d.default, aten.avg_pool2d.default
AS_2D = {
    aten.max_pool1d.default: max_pool,
    aten.avg_pool1d.default: average_pool,
    aten.adaptive_avg_pool1d.default: aten.adaptive_avg_pool2d.default,
    aten.adaptive_max_pool1d.default: aten.adaptive_max_pool2d.default,
}
LONGEST_NPU_STRIDE = 3


@rewrite(max_pool, average_pool, aten.max_pool2d_with_indices.default)
def fill_pool_defaults(op: OpOverload, x: Tensor, kernel: list[int], stride: list[int], *rest: Any) -> Any:
    """No stride stands for the kernel's size, and one number for both dimensions."""
    if all(len(arg) == 2 for arg in (kernel, stride, *rest) if isinstance(arg, list)):
        return None
    args = (kernel, stride or kernel, *rest)
    return op(x, *([arg[0], arg[-1]] if isinstance(arg, list) else arg for arg in args))


@rewrite(*AS_2D)
def pool_1d_as_2d(op: OpOverload, x: Tensor, *args: Any) -> Any:
    names = [argument.name for argument in op._schema.arguments[1:]]
    widened = [
        [0 if name == "padding" else 1, *value] if isinstance(value, list) and value else value
        for name, value in zip(names, args, strict=True)
    ]
    result = AS_2D[op](as_image(x), *widened)
    return as_rows(result, x.dim()) if isinstance(result, Tensor) else [as_rows(t, x.dim()) for t in result]


@rewrite(aten.adaptive_avg_pool2d.default, aten.adaptive_max_pool2d.default)
def adaptive_pool_as_pool(op: OpOverload, x: Tensor, output: list[int]) -> Any:
    """Where its windows all have one size."""
    if any(size % count for size, count in zip(x.shape[-2:], output, strict=True)):
        return None
    kernel = [size // count for size, count in zip(x.shape[-2:], output, strict=True)]
    if op == aten.adaptive_avg_pool2d.default:
        return average_pool(x, kernel)
    # The indices are dropped again unless the model reads them.
    return [max_pool(x, kernel), aten.max_pool2d_with_indices.default(x, kernel)[1]]


@rewrite(aten.mean.dim, aten.amax.default)
def reduction_as_pool(op: OpOverload, x: Tensor, dims: list[int] | None, keep: bool, **options: Any) -> Any:
    reduced = {dim % x.dim() for dim in dims or []}
    if x.dim() not in (3, 4) or min(reduced, default=0) < 2 or not x.is_floating_point() or options:
        return None
    kernel = [1, *(x.shape[dim] if dim in reduced else 1 for dim in range(2, x.dim()))][-2:]
    pool = average_pool if op == aten.mean.dim else max_pool
    return reshape(pool(as_image(x) if x.dim() == 3 else x, kernel), list(op(plain(x), dims, keep).shape))


@rewrite(max_pool, average_pool)
def simplify_pool(
    op: OpOverload, x: Tensor, kernel: list[int], stride: list[int], padding: list[int], *rest: Any
) -> Any:
    """Clears what has no effect but makes a backend refuse the pool, such as a global pool's stride."""
    ceil_mode = 1 if op == max_pool else 0
    dilation = rest[0] if op == max_pool else [1, 1]
    sides = zip(kernel, dilation, x.shape[-2:], padding, strict=True)
    # Only ceil_mode allows a window that is larger than the image.
    if any((size - 1) * step >= length + 2 * pad for size, step, length, pad in sides):
        return None
    output = op(plain(x), kernel, stride, padding, *rest).shape
    options = list(rest)
    options[ceil_mode] = False
    if op(plain(x), kernel, stride, padding, *options).shape != output:
        return None
    if op == average_pool and not any(padding):
        options[1] = False
    steps = [step if count > 1 else 1 for step, count in zip(stride, output[-2:], strict=True)]
    if op(plain(x), kernel, steps, padding, *options).shape != output:
        steps = stride
    return None if (steps, options) == (stride, list(rest)) else op(x, kernel, steps, padding, *options)


@rewrite(average_pool)
def pad_before_average_pool(
    op: OpOverload,
    x: Tensor,
    kernel: list[int],
    stride: list[int],
    padding: list[int],
    ceil_mode: bool,
    counts_padding: bool,
    divisor: int | None,
) -> Any:
    """CMSIS-NN never counts the padding."""
    if ceil_mode or not counts_padding:
        return None
    padded = aten.constant_pad_nd.default(x, [padding[1], padding[1], padding[0], padding[0]])
    return op(padded, kernel, stride, [0, 0], False, False, divisor)


@rewrite(max_pool, late=True)
def repeat_edge_for_ceil_mode(
    op: OpOverload,
    x: Tensor,
    kernel: list[int],
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    ceil_mode: bool,
) -> Any:
    """CMSIS-NN has no window that hangs over the edge. Its maximum is the same with the edge repeated."""
    if not ceil_mode or max(dilation) > 1:
        return None
    counts = op(plain(x), kernel, stride, padding, dilation, True).shape[-2:]
    for dim, count, size, step, pad in zip((-2, -1), counts, kernel, stride, padding, strict=True):
        if (overhang := (count - 1) * step + size - 2 * pad - x.shape[dim]) > 0:
            edge = aten.slice.Tensor(x, x.dim() + dim, x.shape[dim] - 1, x.shape[dim])
            x = aten.cat.default([x, *[edge] * overhang], x.dim() + dim)
    is_same = op(plain(x), kernel, stride, padding).shape[-2:] == counts
    return op(x, kernel, stride, padding) if is_same else None


@rewrite(aten.relu.default, aten.hardtanh.default, aten.clamp.default)
def clamp_before_max_pool(op: OpOverload, x: Tensor, *bounds: Any) -> Any:
    """The order makes no difference, and there it fuses with the convolution."""
    pool = made_only_for_this_by(x, max_pool)
    return max_pool(op(pool[0], *bounds), *pool[1:]) if pool else None


@rewrite(max_pool, average_pool)
def long_stride_as_rows(
    op: OpOverload, x: Tensor, kernel: list[int], stride: list[int], padding: list[int], *rest: Any
) -> Any:
    """The NPU's strides end at 3. With each window in a row of its own, a pool needs none."""
    side_by_side = all(step in (size, 1) for size, step in zip(kernel, stride, strict=True))
    if max(stride) <= LONGEST_NPU_STRIDE or not side_by_side or any(padding):
        return None
    batch, channels, height, width = op(plain(x), kernel, stride, padding, *rest).shape
    covered = (height * kernel[0], width * kernel[1])
    has_options = rest[0] != [1, 1] if op == max_pool else rest[2] is not None
    if has_options or covered[0] > x.shape[2] or covered[1] > x.shape[3]:
        return None
    x = aten.slice.Tensor(aten.slice.Tensor(x, 2, 0, covered[0]), 3, 0, covered[1])
    if kernel[1] > 1:
        x = op(reshape(x, [batch, channels, covered[0] * width, kernel[1]]), [1, kernel[1]], [1, 1])
    if kernel[0] > 1:
        x = op(reshape(x, [batch, channels * height, kernel[0], width]), [kernel[0], 1], [1, 1])
    return reshape(x, [batch, channels, height, width])
