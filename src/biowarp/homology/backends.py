"""From a request for devices to their back ends, each imported only when it is asked for."""

from collections import Counter

from biowarp.compute import devices
from biowarp.compute.resources import Resources
from biowarp.homology.scanning import Backend


def open_backends(request: str, resources: Resources) -> list[Backend]:
    """`request` is checked, and not "auto"."""
    if request == "cpu":
        from biowarp.homology.cpu.backend import CpuBackend

        return [CpuBackend(resources.threads)]
    users = Counter(resources.gpus_in_use(request))
    return [
        _open(name, resources.max_gpu_memory, users[name]) for name in resources.own_gpus(request)
    ]


def _open(name: str, max_bytes: int | None, users: int) -> Backend:
    """Those who use one GPU share its memory."""
    if name.startswith("opencl"):
        from biowarp.homology.opencl.backend import OpenClBackend

        return OpenClBackend(name, max_bytes and max_bytes // users)
    gpu = devices.require_gpu(name)
    from biowarp.homology.cuda.backend import CudaBackend

    return CudaBackend(gpu, max_bytes, users)
