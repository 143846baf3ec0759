"""The sampling loop, local or on a Ray cluster, with periodic checkpoints."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.signals import defer_signals
from cptm_rs.distributed import cluster
from cptm_rs.errors import ClusterError, WorkerLostError
from cptm_rs.models.sampling.checkpoint import Checkpoint
from cptm_rs.models.sampling.memory import check_memory, estimate_opinion_bytes
from cptm_rs.models.sampling.sampler_input import SamplerInput

_POLL_INTERVAL_SECONDS = 0.2
"""The interval between checks of the checkpoint timer, signals and progress."""
_MAX_WORKER_FAILURES = 5
"""The number of worker failures since the last checkpoint at which a fit is aborted."""


@dataclass(frozen=True)
class ExecutionOptions:
    """How a fit is run. It never changes the result."""

    checkpoint: Checkpoint | None = None
    ray: str | None = None


DEFAULT_EXECUTION = ExecutionOptions()


class Sampler(Protocol):
    """The interface shared by `_native.Sampler` and `ShardedSampler`."""

    def progress(self) -> tuple[int, int]: ...
    def advance(self, seconds: float) -> None: ...
    def save(self, group: int) -> NDArray[np.uint8]: ...
    def finish(self) -> _native.SamplerOutput: ...


def run_sampler(
    sampler_input: SamplerInput, execution: ExecutionOptions, threads: int
) -> _native.SamplerOutput:
    """Check the available memory, resume from the checkpoint if any, and sample to the end."""
    checkpoint = execution.checkpoint
    if execution.ray is None:
        groups = range(sampler_input.n_groups)
        check_memory(
            _native.estimate_memory(sampler_input.build_shard(groups, ()))
            + estimate_opinion_bytes(sampler_input)
        )
        with checkpoint.load_state(sampler_input) if checkpoint else nullcontext(()) as state:
            sampler = _native.Sampler(sampler_input.build_shard(groups, state), None, threads)
        return _drive(sampler, sampler_input, checkpoint)
    check_memory(estimate_opinion_bytes(sampler_input))
    if checkpoint is not None:
        return _sample_on_cluster(sampler_input, execution.ray, checkpoint)
    with TemporaryDirectory() as directory, Checkpoint(Path(directory) / "fit") as checkpoint:
        return _sample_on_cluster(sampler_input, execution.ray, checkpoint)


def _sample_on_cluster(
    sampler_input: SamplerInput, ray: str, checkpoint: Checkpoint
) -> _native.SamplerOutput:
    """Run a sharded fit, restarting from `checkpoint` after each worker failure."""
    cluster.connect_cluster(ray)
    from cptm_rs.models.sampling.sharding import ShardedSampler

    failure_sweeps: list[int] = []
    while failure_sweeps.count(checkpoint.sweep) < _MAX_WORKER_FAILURES:
        try:
            with ShardedSampler(sampler_input) as sampler:
                with checkpoint.load_state(sampler_input) as state:
                    sampler.start(state)
                return _drive(sampler, sampler_input, checkpoint)
        except WorkerLostError:
            failure_sweeps.append(checkpoint.sweep)
            step = sampler_input.sampler_config.describe_step(checkpoint.sweep)
            logger.warning(f"A worker was lost; resuming from {step}.")
    raise ClusterError(
        f"Fit aborted after {_MAX_WORKER_FAILURES} worker failures since the checkpoint at "
        f"{sampler_input.sampler_config.describe_step(checkpoint.sweep)}. "
        "Check the workers' memory."
    )


def _drive(
    sampler: Sampler, sampler_input: SamplerInput, checkpoint: Checkpoint | None
) -> _native.SamplerOutput:
    """Advance `sampler` to its last step, and return its output."""
    done, total = sampler.progress()
    groups = [partial(sampler.save, group) for group in range(sampler_input.n_groups)]
    with track_progress("Sampling", total) as report_progress:
        while done < total:
            # A state can be saved only between sweeps, so signals are deferred until then.
            with defer_signals() if checkpoint else nullcontext(list[int]()) as signals:
                while done < total and not signals:
                    sampler.advance(
                        min(_POLL_INTERVAL_SECONDS, checkpoint.every if checkpoint else 1)
                    )
                    report_progress(done := sampler.progress()[0])
                    if checkpoint and (signals or checkpoint.is_due):
                        checkpoint.save(
                            sampler_input,
                            min(done, sampler_input.sampler_config.n_steps),
                            groups,
                        )
    return sampler.finish()
