"""GRU, LSTM and RNN as linear layers and activations, one step after another."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from torch import Tensor
from torch._ops import OpOverload

from .arithmetic import add, linear, multiply
from .recorder import aten, rewrite

sigmoid, tanh = aten.sigmoid.default, aten.tanh.default
# Takes the gates' sums for the input and for the hidden state, and the state. Gives the next state.
Cell = Callable[[Tensor, Tensor, Sequence[Tensor]], list[Tensor]]


def gates(sums: Tensor, start: int, end: int, size: int) -> Any:
    return aten.slice.Tensor(sums, 1, start * size, end * size)


def gru(from_input: Tensor, from_hidden: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    size = state[0].shape[1]
    both = sigmoid(add(gates(from_input, 0, 2, size), gates(from_hidden, 0, 2, size)))
    reset, update = gates(both, 0, 1, size), gates(both, 1, 2, size)
    new = tanh(add(gates(from_input, 2, 3, size), multiply(reset, gates(from_hidden, 2, 3, size))))
    return [add(new, multiply(update, aten.sub.Tensor(state[0], new)))]


def lstm(from_input: Tensor, from_hidden: Tensor, state: Sequence[Tensor]) -> list[Tensor]:
    size = state[1].shape[1]
    sums = add(from_input, from_hidden)
    opened = sigmoid(sums)
    admit, forget, emit = (gates(opened, index, index + 1, size) for index in (0, 1, 3))
    cell = add(multiply(forget, state[1]), multiply(admit, tanh(gates(sums, 2, 3, size))))
    return [multiply(emit, tanh(cell)), cell]


def rnn(activation: OpOverload, from_input: Tensor, from_hidden: Tensor, _: Sequence[Tensor]) -> list[Tensor]:
    return [activation(add(from_input, from_hidden))]


CELLS: dict[OpOverload, Cell] = {
    aten.gru_cell.default: gru,
    aten.lstm_cell.default: lstm,
    aten.rnn_tanh_cell.default: partial(rnn, tanh),
    aten.rnn_relu_cell.default: partial(rnn, aten.relu.default),
}
LAYERS: dict[OpOverload, Cell] = {
    aten.gru.input: gru,
    aten.lstm.input: lstm,
    aten.rnn_tanh.input: partial(rnn, tanh),
    aten.rnn_relu.input: partial(rnn, aten.relu.default),
}


@rewrite(*CELLS)
def expand_cell(op: OpOverload, x: Tensor, state: Tensor | list[Tensor], *weights: Any) -> Any:
    input_weight, hidden_weight, input_bias, hidden_bias = weights
    parts = [state] if isinstance(state, Tensor) else state
    after = CELLS[op](
        linear(x, input_weight, input_bias), linear(parts[0], hidden_weight, hidden_bias), parts
    )
    return after[0] if isinstance(state, Tensor) else after


def run_direction(
    cell: Cell, steps: list[Tensor], state: list[Tensor], weights: Sequence[Tensor], has_biases: bool
) -> tuple[list[Tensor], list[Tensor]]:
    input_weight, hidden_weight, *rest = weights
    input_bias, hidden_bias, *projection = rest if has_biases else [None, None, *rest]
    outputs = []
    for x in steps:
        state = cell(linear(x, input_weight, input_bias), linear(state[0], hidden_weight, hidden_bias), state)
        if projection:
            state[0] = linear(state[0], projection[0])
        outputs.append(state[0])
    return outputs, state


@rewrite(*LAYERS)
def unroll_layers(
    op: OpOverload,
    x: Tensor,
    initial: Tensor | list[Tensor],
    weights: list[Tensor],
    has_biases: bool,
    layers: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
) -> Any:
    if dropout and training:
        return None
    time, directions = int(batch_first), 1 + bidirectional
    count = len(weights) // (layers * directions)
    parts = [initial] if isinstance(initial, Tensor) else initial
    steps = [aten.select.int(x, time, index) for index in range(x.shape[time])]
    finals = []
    for layer in range(layers):
        outputs = []
        for direction, order in enumerate([1, -1][:directions]):
            index = layer * directions + direction
            state = [aten.select.int(part, 0, index) for part in parts]
            own = weights[index * count : (index + 1) * count]
            hidden, final = run_direction(LAYERS[op], steps[::order], state, own, has_biases)
            outputs.append(hidden[::order])
            finals.append(final)
        steps = [
            aten.cat.default(list(both), 1) if bidirectional else both[0]
            for both in zip(*outputs, strict=True)
        ]
    return [
        aten.stack.default(steps, time),
        *(aten.stack.default(part) for part in zip(*finals, strict=True)),
    ]
