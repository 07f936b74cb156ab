"""From the lowered graph to the program that the runtime loads."""

from collections.abc import Callable
from typing import Any
from unittest.mock import patch

from executorch.exir import EdgeProgramManager, ExecutorchBackendConfig, ExecutorchProgramManager
from executorch.exir.memory_planning import MemoryPlanningAlgorithmSuite
from executorch.exir.passes import MemoryPlanningPass, ToOutVarPass
from executorch.exir.program import _program
from torch.fx import GraphModule

from .constants import Constants, fold_constants
from .frames import flip_top_bits
from .kernels import refuse_what_no_kernel_runs
from .layout import Ends, lay_out
from .planning import best_fit
from .state import return_the_buffer_from_copies, store_initial_values
from .values import share_constants
from .zero_points import widen_zero_points


class FinalPasses(ToOutVarPass):
    """The last place before memory is planned. No later pass traces the graph and derives its layout anew."""

    def __init__(self, ends: Ends, state: list[str], constants: Constants) -> None:
        super().__init__()
        self.ends, self.state, self.constants = ends, state, constants

    def __call__(self, graph_module: GraphModule) -> Any:
        refuse_what_no_kernel_runs(graph_module)
        flip_top_bits(graph_module)
        lay_out(graph_module, self.ends, self.constants)
        store_initial_values(graph_module, self.state)
        return super().__call__(graph_module)


def with_final_values(emit: Callable[..., Any]) -> Callable[..., Any]:
    def emit_and_mend(*args: Any, **kwargs: Any) -> Any:
        emitted = emit(*args, **kwargs)
        for plan in emitted.program.execution_plan:
            return_the_buffer_from_copies(plan)
            share_constants(plan)
        return emitted

    return emit_and_mend


def emit(edge: EdgeProgramManager, ends: Ends) -> ExecutorchProgramManager:
    fold_constants(edge.exported_program())
    widen_zero_points(edge.exported_program())
    signature = edge.exported_program().graph_signature
    changed = signature.buffers_to_mutate.values()
    state = [name for name, buffer in signature.inputs_to_buffers.items() if buffer in changed]
    config = ExecutorchBackendConfig(
        # Inline, a delegate's data is used where it lies in the model, with no copy.
        extract_delegate_segments=False,
        # lay_out() makes the views, once it knows the layouts.
        remove_view_copy=False,
        to_out_var_pass=FinalPasses(ends, state, Constants(edge.exported_program())),
        memory_planning_pass=MemoryPlanningPass(MemoryPlanningAlgorithmSuite([best_fit])),
    )
    # ExecuTorch emits and serialises in one call, with no hook between the two.
    with patch.object(_program, "emit_program", with_final_values(_program.emit_program)):
        return edge.to_executorch(config)
