"""Choose the devices on which a model trains and predicts, and the precision that it computes in."""

import os
import re
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from vection.core.console import VectionError, say, warn
from vection.models.cpu import cpu_flags
from vection.params.schema import Runtime
from vection.training.gpus import compute_capability, find_gpus, has_nvidia_driver, use_only, why_no_gpu
from vection.training.repeatable import ask_for_determinism

_FIRST_GPU_WITH_FLOAT16 = (7, 0)
"""The compute capability of Volta, whose tensor cores were the first to multiply in float16."""
_FIRST_GPU_WITH_BFLOAT16 = (8, 0)
"""The compute capability of Ampere, whose tensor cores were the first to multiply in bfloat16."""
_TF_CONFIG_EXAMPLE = (
    '{"cluster": {"worker": ["first:2222", "second:2222"]}, "task": {"type": "worker", "index": 0}}'
)


@dataclass(frozen=True)
class Devices:
    """The devices that a training run uses.

    Attributes:
        strategy: TensorFlow's way of sharing each step among them.
        precision: `float32`, `bfloat16` or `float16`.
        description: a phrase for messages, such as "the CPU" or "2 GPUs".
        chief: whether this process writes the outputs. It is False only for a cluster's other workers.
        on_gpu: whether the devices are GPUs.
    """

    strategy: tf.distribute.Strategy
    precision: str
    description: str
    chief: bool = True
    on_gpu: bool = False

    def can_compile_optimizer(self, name: str) -> bool:
        """Tell whether the optimiser `name` belongs in the same XLA program as the gradients.

        Several devices add up their gradients outside XLA, so the optimiser must follow outside it. SOAP
        stays outside on a GPU too: XLA replaces `eigh` by a loop of Jacobi rotations, with thousands of
        passes for each matrix, where TensorFlow's own kernel makes one call to cuSOLVER.
        """
        return self.strategy.num_replicas_in_sync == 1 and not (self.on_gpu and name == "soap")

    def from_chief(self, arrays: list[np.ndarray]) -> list[np.ndarray]:
        """Broadcast the chief's arrays to every worker of a cluster, and return them.

        Every worker must call this, with arrays of the same shapes. Outside a cluster it returns `arrays`.
        """
        if not isinstance(self.strategy, tf.distribute.MultiWorkerMirroredStrategy):
            return arrays
        # float64 holds every float32, seed and step exactly, so one sum carries them all.
        flat = np.concatenate([np.ravel(array).astype(np.float64) for array in arrays])
        contributions = self.strategy.experimental_distribute_values_from_function(
            lambda replica: (
                tf.constant(flat) if replica.replica_id_in_sync_group == 0 else tf.zeros_like(flat)
            )
        )
        total = self.strategy.reduce("sum", contributions, axis=None).numpy()
        parts = np.split(total, np.cumsum([array.size for array in arrays])[:-1])
        return [
            part.reshape(array.shape).astype(array.dtype) for part, array in zip(parts, arrays, strict=True)
        ]


def choose_devices(runtime: Runtime, batch_size: int) -> Devices:
    """Set TensorFlow up to train on the devices that `runtime.devices` names, and describe them.

    Call this before any other use of TensorFlow, which fixes its devices on first use.

    Args:
        runtime: the `runtime` section of params.yaml.
        batch_size: the examples in each step, which must divide equally among the devices.
    """
    gpus = find_gpus()
    kind, number = _parse(runtime)
    if kind.startswith("gpu") and number >= len(gpus):
        raise VectionError(f"{_too_few_gpus(runtime, len(gpus))} With auto, it trains on what there is.")
    if kind in ("auto", "cluster") and not gpus and has_nvidia_driver():
        warn(f"this machine has an NVIDIA driver, but TensorFlow sees no GPU. {why_no_gpu()}")
    if kind in ("auto", "gpu"):
        used = gpus[number : number + 1]
    elif kind in ("gpus", "cluster"):
        used = gpus
    else:
        used = []
    use_only(used)
    _turn_off_tf32()
    if not used:
        # Determinism costs nothing on a CPU. On a GPU it picks slower kernels, and refuses some operations.
        ask_for_determinism()

    strategy, chief = _make_strategy(kind, number)
    replicas = strategy.num_replicas_in_sync
    if batch_size % replicas:
        raise VectionError(
            f"params.yaml: batchSize {batch_size} cannot be shared equally among {replicas} devices"
        )
    precision = _fastest_precision(used) if runtime.precision == "auto" else runtime.precision
    unit = "GPU" if used else "CPU"
    description = f"{replicas} {unit}s" if replicas > 1 else f"the {unit}"
    return Devices(strategy, precision, description, chief, on_gpu=bool(used))


def use_for_inference(runtime: Runtime) -> None:
    """Set TensorFlow up to predict on the first of the devices that `runtime` names, with TF32 off.

    Call this before any other use of TensorFlow. Calling it again changes nothing.
    """
    gpus = find_gpus()
    kind, number = _parse(runtime)
    if kind.startswith("gpu") and number >= len(gpus):
        # A model that was trained on a GPU can be scored and exported anywhere.
        warn(f"{_too_few_gpus(runtime, len(gpus))} The CPU is used instead.")
    use_only([] if kind.startswith("cpu") else gpus[number : number + 1])
    _turn_off_tf32()


def inference_precision(runtime: Runtime) -> str:
    """Resolve `runtime.precision` for the device that `use_for_inference` chose.

    This is for predictions where speed matters more than the last bits, such as a teacher's labels.
    """
    gpus = tf.config.get_visible_devices("GPU")
    return _fastest_precision(gpus) if runtime.precision == "auto" else runtime.precision


def _turn_off_tf32() -> None:
    """Make GPUs multiply in true float32.

    By default, recent GPUs round the factors to 10 bits (TF32), which ruins products of coordinates.
    """
    tf.config.experimental.enable_tensor_float_32_execution(False)


def _parse(runtime: Runtime) -> tuple[str, int]:
    """Split `runtime.devices` into its word and its number, as `gpu:1` into ("gpu", 1). The default is 0."""
    wanted = runtime.devices.lower()
    if not re.fullmatch(r"auto|cpu|gpus?|gpu:\d+|cpus:[1-9]\d?|cluster", wanted):
        raise VectionError(
            "params.yaml: runtime.devices must be auto, cpu, gpu, gpu:N, gpus, cpus:N or cluster, "
            f'not "{wanted}"'
        )
    kind, _, number = wanted.partition(":")
    return kind, int(number or 0)


def _too_few_gpus(runtime: Runtime, count: int) -> str:
    """Say that `runtime.devices` names a GPU that is not among the `count` that TensorFlow sees."""
    seen = f"only {count}, counted from gpu:0." if count else f"no GPU. {why_no_gpu()}"
    return f"params.yaml: runtime.devices is {runtime.devices}, but TensorFlow sees {seen}"


def _make_strategy(kind: str, count: int) -> tuple[tf.distribute.Strategy, bool]:
    """Return the distribution strategy for a parsed `runtime.devices`, and whether this is the chief."""
    if kind == "cluster":
        return _join_cluster()
    if kind == "cpus":
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * count)
        return tf.distribute.MirroredStrategy([f"CPU:{index}" for index in range(count)]), True
    if kind == "gpus":
        return tf.distribute.MirroredStrategy(), True
    return tf.distribute.get_strategy(), True


def _join_cluster() -> tuple[tf.distribute.Strategy, bool]:
    """Join the training cluster in `TF_CONFIG`. Return its strategy, and whether this is the chief worker."""
    try:
        cluster = tf.distribute.cluster_resolver.TFConfigClusterResolver()
        address = cluster.cluster_spec().task_address(cluster.task_type, cluster.task_id)
    except (ValueError, TypeError, AttributeError):
        problem = "does not name this worker" if "TF_CONFIG" in os.environ else "is not set"
        raise VectionError(
            f"runtime.devices is cluster, but TF_CONFIG {problem}. Set it on each machine, with that "
            f"machine's own index: export TF_CONFIG='{_TF_CONFIG_EXAMPLE}'"
        ) from None
    say(f"Waiting at {address} for the other workers")
    first = "chief" if "chief" in cluster.cluster_spec().jobs else "worker"
    chief = (cluster.task_type, cluster.task_id) == (first, 0)
    return tf.distribute.MultiWorkerMirroredStrategy(cluster), chief


def _fastest_precision(gpus: list[tf.config.PhysicalDevice]) -> str:
    """Return the fastest precision that all of these GPUs support, or that the CPU does if there are none.

    Half precision is chosen only where the hardware computes in it, since emulating it is slower.
    """
    if gpus:
        oldest = min(map(compute_capability, gpus))
        if oldest >= _FIRST_GPU_WITH_BFLOAT16:
            return "bfloat16"
        return "float16" if oldest >= _FIRST_GPU_WITH_FLOAT16 else "float32"
    return "bfloat16" if cpu_flags() & {"avx512_bf16", "amx_bf16"} else "float32"
