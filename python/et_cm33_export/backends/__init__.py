"""One module for each backend. Each imports its part of ExecuTorch, so only the chosen one is loaded."""

import importlib

from ..request import Refusal, Request
from .portable import Backend

CLASSES = {"portable": "Backend", "cortex-m": "CortexM", "ethos-u": "EthosU", "neutron": "Neutron"}


def create_backend(request: Request) -> Backend:
    try:
        module = importlib.import_module(f".{request.backend.replace('-', '_')}", __name__)
        backend: Backend = getattr(module, CLASSES[request.backend])(request)
        return backend
    except ImportError as error:
        raise Refusal(
            f"This exporter cannot lower to {request.backend}: {error}. Install what is missing "
            '("exporter-packages"), or choose another release with "ref" or "exporter-version".'
        ) from error
