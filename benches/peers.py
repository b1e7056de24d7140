"""Times `check` and `opt` beside their peers on ONNX models, and counts the nodes that are left.

pip install onnx onnxruntime onnxsim onnxslim tract
python benches/peers.py target/release/railgraph MODEL...
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
import onnxsim
import onnxslim
import tract

RUNS = 5
ENOUGH_SECONDS = 5

Tool = Callable[[str, str], object]


def command(*arguments: str) -> None:
    subprocess.run([sys.argv[1], *arguments], check=True, stdout=subprocess.DEVNULL)


def optimize_with_runtime(source: str, result: str) -> None:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.log_severity_level = result, 4
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


# railgraph comes first in each group. tract cannot write ONNX, so it only loads and simplifies.
CHECKERS: dict[str, Tool] = {
    "`check`": lambda source, _: command("check", source),
    "onnx.checker": lambda source, _: onnx.checker.check_model(source, full_check=True),
}
OPTIMIZERS: dict[str, Tool] = {
    "`opt`": lambda source, result: command("opt", source, "-o", result),
    "ONNX Runtime": optimize_with_runtime,
    "onnxsim": lambda source, result: onnx.save(onnxsim.simplify(source)[0], result),
    "onnxslim": lambda source, result: onnx.save(onnxslim.slim(source), result),
    "tract": lambda source, _: tract.onnx().load(source).into_model(),
}


def count_nodes(graph: onnx.GraphProto) -> int:
    """With those in bodies, and without Constant."""
    bodies = (field.g for node in graph.node for field in node.attribute if field.HasField("g"))
    return sum(node.op_type != "Constant" for node in graph.node) + sum(map(count_nodes, bodies))


def measure(tool: Tool, source: Path) -> tuple[float, int | None] | None:
    """The least time in ms, and the nodes of the result if one is written. None if it fails."""
    times: list[float] = []
    while len(times) < RUNS and sum(times) < ENOUGH_SECONDS:
        with TemporaryDirectory() as folder:
            result, start = Path(folder, "model.onnx"), time.perf_counter()
            try:
                tool(str(source), str(result))
            except Exception as error:  # noqa: BLE001 (each peer has errors of its own)
                print(f"{source.stem}: {str(error)[:200]!r}", file=sys.stderr)
                return None
            times.append(time.perf_counter() - start)
            model = onnx.load(result, load_external_data=False) if result.exists() else None
    return 1000 * min(times), count_nodes(model.graph) if model else None


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def compare(tools: dict[str, Tool], sources: list[Path]) -> None:
    print_row("Model", *tools)
    print_row("---", *["--:"] * len(tools))
    ratios: dict[str, list[float]] = {name: [] for name in tools}
    for source in sources:
        measured = [measure(tool, source) for tool in tools.values()]
        cells = []
        for name, found in zip(tools, measured):
            if found and measured[0]:
                ratios[name].append(found[0] / measured[0][0])
            nodes = f" ({found[1]:,})" if found and found[1] is not None else ""
            cells.append(f"{found[0]:,.1f}{nodes}" if found else "fails")
        print_row(f"`{source.stem}`", *cells)
    means = (f"{geometric_mean(found):.1f}" if found else "" for found in ratios.values())
    print_row("Time, as a multiple", *means)
    print()


if __name__ == "__main__":
    # The checker goes last, since it is faster once the process has a large heap.
    for group in (OPTIMIZERS, CHECKERS):
        compare(group, [Path(name) for name in sys.argv[2:]])
