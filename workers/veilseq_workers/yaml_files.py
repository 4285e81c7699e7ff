"""Reads the YAML files that users write: job files and the holder's file."""

from pathlib import Path
from typing import Any

import yaml

from veilseq_workers.errors import InputError


def load_yaml_mapping(path: Path) -> dict[str, Any]:
    try:
        data = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path} must hold keys and values, such as `queries: queries.fasta`")
    return data
