"""Listens to the Arm backend while it lowers: what Vela estimates for each layer, and what the NPU refuses.

Neither is in the .pte, and ExecuTorch hands neither back, so this wraps the functions that see them.
It also tells Vela how slow the scratch is, so that its schedule and its estimate are for the board.
"""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from xml.etree import ElementTree

from torch.fx import Node

from ..origin import Origin, origin_of
from .instructions import operator_of
from .places import nearest_origin, place_of

Layer = dict[str, Any]

#: How the i.MX 93's models are compiled. It says that the scratch is in SRAM, and there it is in DDR.
AS_FOR_SRAM = {"--system-config=Ethos_U65_High_End", "--memory-mode=Shared_Sram"}
SCRATCH_IN_DDR = [
    f"--config={Path(__file__).with_name('scratch_in_ddr.ini')}",
    "--system-config=Scratch_In_Ddr",
]


def with_true_timings(arguments: list[str]) -> list[str]:
    """Not through the compile spec, which would put this machine's path in the .pte."""
    return [*arguments, *SCRATCH_IN_DDR] if AS_FOR_SRAM <= set(arguments) else arguments


def read_layers(database: Path, tosa: bytes, origins: dict[str, Origin | None]) -> list[Layer]:
    """Vela's database leads from each NPU operation to its TOSA operator, whose output has an origin."""
    from tosa.TosaGraph import TosaGraph

    tables = {
        table.get("name"): {row["id"]: row for row in csv.DictReader((table.text or "").strip().splitlines())}
        for table in ElementTree.parse(database).iter("table")
        if table.get("name") in ("perf", "perf_debug", "source")
    }
    block = TosaGraph.GetRootAs(tosa).Regions(0).Blocks(0)
    totals: dict[tuple[Origin | None, str], Counter[str]] = defaultdict(Counter)
    for key, row in tables.get("perf", {}).items():
        index = int(tables["source"].get(row["source_id"], {}).get("ext_key", -1))
        output = block.Operators(index).Outputs(0).decode() if index >= 0 else row["name"]
        total = totals[origins.get(output.partition("/")[0]), row["operator"]]
        total["cycles"] += int(row["op_cycles"])
        total["weightBytes"] += int(tables.get("perf_debug", {}).get(key, {}).get("weight_total_bytes") or 0)
        total["activationBytes"] = max(total["activationBytes"], int(row["staging_usage"]))
    # An activation that is fused into the layer before it costs nothing.
    return [
        {"operator": operator, **place_of(origin), **total}
        for (origin, operator), total in totals.items()
        if total["cycles"]
    ]


class NpuRecord:
    def __init__(self, is_ethos_u: bool) -> None:
        self._is_ethos_u = is_ethos_u
        # By the data of the delegate that holds them.
        self._layers: dict[bytes, list[Layer]] = {}
        # Why an operator stayed on the CPU, by its origin and its name.
        self.reasons: dict[tuple[Origin | None, str], str] = {}

    @contextmanager
    def listening(self) -> Iterator[None]:
        if not self._is_ethos_u:
            yield
            return
        from ethosu.vela import vela
        from executorch.backends.arm.ethosu.backend import EthosUBackend
        from executorch.backends.arm.operators.node_visitor import NodeVisitor
        from executorch.exir.backend.utils import WhyNoPartitionReporter

        compile_tosa, preprocess = vela.main, EthosUBackend.preprocess
        serialize, reject = NodeVisitor._serialize_operator, WhyNoPartitionReporter.report_reject
        origins: dict[str, Origin | None] = {}
        layers: list[Layer] = []

        def on_reject(reporter: Any, node: Node, reason: str) -> None:
            self.reasons.setdefault((origin_of(node.meta), operator_of(node)), " ".join(str(reason).split()))
            reject(reporter, node, reason)

        def on_operator(
            visitor: Any,
            node: Node,
            tosa_graph: Any,
            tosa_op: Any,
            inputs: Any,
            outputs: Any,
            *rest: Any,
            **options: Any,
        ) -> None:
            origins.update(dict.fromkeys(outputs, nearest_origin(node)))
            serialize(visitor, node, tosa_graph, tosa_op, inputs, outputs, *rest, **options)

        def on_compile(arguments: list[str]) -> Any:
            status = compile_tosa([*with_true_timings(arguments), "--enable-debug-db"])
            for tosa in (Path(argument) for argument in arguments if argument.endswith(".tosa")):
                for database in tosa.parent.glob(f"*/{tosa.stem}_debug.xml"):
                    layers[:] = read_layers(database, tosa.read_bytes(), origins)
            return status

        def on_partition(*arguments: Any) -> Any:
            origins.clear()
            layers.clear()
            result = preprocess(*arguments)
            self._layers[bytes(result.processed_bytes)] = layers.copy()
            return result

        with (
            patch.object(vela, "main", on_compile),
            patch.object(EthosUBackend, "preprocess", staticmethod(on_partition)),
            patch.object(NodeVisitor, "_serialize_operator", on_operator),
            patch.object(WhyNoPartitionReporter, "report_reject", on_reject),
        ):
            yield

    def estimate(self, delegates: dict[int, bytes]) -> dict[str, Any]:
        layers = [
            {"instruction": index, **layer}
            for index, data in delegates.items()
            for layer in self._layers.get(bytes(data), [])
        ]
        return (
            {"npuEstimate": {"cycles": sum(layer["cycles"] for layer in layers), "layers": layers}}
            if layers
            else {}
        )
