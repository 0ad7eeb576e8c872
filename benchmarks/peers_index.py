"""The peers' approximate indexes. Each gets the least effort that reaches the recall on the very queries that judge it,
and the fastest of a peer's forms counts.
"""

import bisect
import importlib
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from judges import RECALL_QUERIES, recall
from problem import Problem, repeat

# Each rung is about an eighth above the last. A GPU peer compiles kernels for every effort that is tried.
PROBES = sorted({m << e >> 3 for m in range(8, 16) for e in range(10)})
WIDTHS = [16, 24, 32, 48, 64, 96, 128, 192, 256]


@dataclass
class Form:
    name: str
    build: Callable[[Any], Any]
    search: Callable[[Any, Any, int, int], Any]  # of an index, queries, k and an effort; it returns row numbers
    efforts: Sequence[int]
    variants: Sequence[Callable[[Any], Any]] = (lambda index: None,)  # ways to run single queries, with the same answers


def flashlib_forms(peer: str, rows: int, cols: int) -> list[Form]:
    importlib.import_module("peers_gpu")  # which lets FlashLib import
    import flashlib

    def walk(index: Any, Q: Any, k: int, width: int) -> Any:
        return flashlib.flash_cagra_search(index, Q, k, itopk_size=width)[1]

    def probe(index: Any, Q: Any, k: int, probes: int) -> Any:
        return flashlib.flash_ivf_flat_search(index, Q, k, nprobe=probes)[1]

    if peer == "cagra":
        return [Form("CAGRA, width", partial(flashlib.flash_cagra_build, graph_degree=32), walk, WIDTHS)]
    counts = (1024, 4096) if cols <= 128 and rows > 200_000 else (1024,)  # more lists of wide rows would need CuteDSL
    efforts = [probes for probes in PROBES if probes <= 128]
    return [
        Form(f"{lists} lists, probes", partial(flashlib.flash_ivf_flat_build, nlist=lists), probe, efforts) for lists in counts
    ]


def faiss_forms(rows: int, cols: int) -> list[Form]:
    import faiss

    lists = int(4 * rows**0.5)

    def build(X: Any) -> Any:
        index = faiss.index_factory(cols, f"IVF{lists},Flat")
        index.cp.max_points_per_centroid = 64  # its default would train on every row, for minutes
        index.train(X)
        index.add(X)
        return index

    def probe(index: Any, Q: Any, k: int, probes: int) -> Any:
        index.nprobe = probes
        return index.search(Q, k)[1]

    def cores_share(mode: int, index: Any) -> None:
        index.parallel_mode = mode  # 0: the queries; 1: each query's lists

    return [Form(f"{lists} lists, probes", build, probe, PROBES, [partial(cores_share, 0), partial(cores_share, 1)])]


def least(efforts: Sequence[int], suffices: Callable[[int], bool]) -> int | None:
    """Doubles the effort from 32 for as long as that is needed, and then bisects. It never tries far more than it must."""
    low, effort = 0, 32
    while not suffices(effort):
        low, effort = effort, 2 * effort
        if effort not in efforts:
            return None
    between = [e for e in efforts if low < e < effort]
    return [*between, effort][bisect.bisect_left(between, True, key=suffices)]


class Session:
    """A peer on one workload. It keeps its indexes and their efforts for the next job."""

    def __init__(self, peer: str, X: Any) -> None:
        self.on_gpu = peer != "faiss"
        self.forms = flashlib_forms(peer, *X.shape) if self.on_gpu else faiss_forms(*X.shape)
        self.X = self.upload(np.array(X))
        self.indexes = [form.build(self.X) for form in self.forms]
        self.efforts: dict[tuple[str, int, float], int | None] = {}

    def upload(self, array: Any) -> Any:
        return importlib.import_module("torch").from_numpy(array).cuda() if self.on_gpu else array

    def download(self, found: Any) -> Any:
        return found.cpu().numpy() if self.on_gpu else found

    def timed(self, run: Callable[[], Any], how: dict[str, Any]) -> tuple[float, Any]:
        if not self.on_gpu:
            times, result = repeat(run, how["cpu_repeats"], how["patience"])
            return min(times), result

        def finish() -> Any:
            result = run()
            importlib.import_module("torch").cuda.synchronize()
            return result

        finish()  # compiles its kernels
        times, result = repeat(finish, how["repeats"], how["patience"])
        return statistics.median_low(times), result

    def effort(self, form: Form, index: Any, p: Problem) -> int | None:
        _, k, wanted, _ = p.task
        if (form.name, k, wanted) not in self.efforts:
            # On the GPU the whole batch is quick, and needs the kernels that will be timed.
            Q = self.upload(np.array(p.queries if self.on_gpu else p.queries[:RECALL_QUERIES], np.float32))
            self.efforts[form.name, k, wanted] = least(
                form.efforts, lambda effort: recall(p, self.download(form.search(index, Q, k, effort))) >= wanted
            )
        return self.efforts[form.name, k, wanted]

    def measure(self, form: Form, index: Any, effort: int, p: Problem, how: dict[str, Any]) -> tuple[dict[str, Any], Any]:
        _, k, _, use = p.task
        queries = np.array(p.queries, np.float32)
        batches = np.split(queries, len(queries)) if use == "single" else [queries]
        resident = [self.upload(Q) for Q in batches]

        def run(from_host: bool) -> list[Any]:
            used = index if use != "build" else form.build(self.upload(p.X) if from_host else self.X)
            if from_host:
                return [self.download(form.search(used, self.upload(Q), k, effort)) for Q in batches]
            return [form.search(used, Q, k, effort) for Q in resident]

        ms, found = self.timed(partial(run, False), how)
        timings = {"resident_ms" if self.on_gpu else "host_ms": ms, "setting": f"{form.name} {effort}"}
        if self.on_gpu and how["from_host"]:
            timings["host_ms"] = self.timed(partial(run, True), how)[0]
        return timings, np.concatenate([self.download(part) for part in found])


sessions: dict[tuple[str, str], Session] = {}  # by peer, for the last workload


def time_index(peer: str, workload: str, p: Problem, how: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    for stale in [key for key in sessions if key[1] != workload]:
        del sessions[stale]
    if (peer, workload) not in sessions:
        sessions[peer, workload] = Session(peer, p.X)
    session, outcomes = sessions[peer, workload], []
    for form, index in zip(session.forms, session.indexes, strict=True):
        form.variants[0](index)
        if effort := session.effort(form, index, p):
            for choose in form.variants if p.task[3] == "single" else form.variants[:1]:
                choose(index)
                outcomes.append(session.measure(form, index, effort, p, how))
    if not outcomes:
        raise ValueError(f"no effort reaches a recall of {p.task[2]}")
    return min(outcomes, key=lambda outcome: outcome[0].get("resident_ms") or outcome[0]["host_ms"])
