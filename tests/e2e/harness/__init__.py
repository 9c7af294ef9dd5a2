"""What the end-to-end tests are written with. docs/maintainers/testing.md is the guide."""

from .api import Api, ApiError
from .cluster import Cluster, rule
from .guard import Guard
from .paths import DATA, ROOT
from .waiting import consistently, eventually

__all__ = ["Api", "ApiError", "Cluster", "DATA", "Guard", "ROOT", "consistently", "eventually", "rule"]
