"""Every check. A file in a suite's folder declares its checks by being imported."""

import importlib
import pkgutil
from pathlib import Path

from .check import CHECKS

__all__ = ["CHECKS", "SUITES"]

SUITES = ["real-clis", "acp", "github", "actions", "page", "upgrade"]

for folder in (suite.replace("-", "_") for suite in SUITES):
    for module in pkgutil.iter_modules([str(Path(__file__).parent / folder)]):
        importlib.import_module(f"{__package__}.{folder}.{module.name}")
