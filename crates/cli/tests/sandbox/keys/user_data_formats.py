"""Reads user data as nodes do, with parsers that eksact does not use."""

import base64
import email
import email.policy
import importlib
import sys
from typing import Any

import yaml  # type: ignore[import-untyped]

toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")


def decode(encoded: str, replacements: dict[str, str]) -> Any:
    """Amazon Linux's as `scripts` and `config`, Bottlerocket's as `settings`, and any other as `lines`."""
    text = base64.b64decode(encoded).decode()
    for old, new in replacements.items():
        text = text.replace(old, new)
    if not text:
        return None
    if text.startswith("MIME-Version"):
        return amazon_linux(text)
    try:
        return {"settings": bottlerocket(toml.loads(text)["settings"])}
    except (toml.TOMLDecodeError, KeyError):
        return {"lines": text.splitlines()}


def amazon_linux(text: str) -> Any:
    message = email.message_from_string(text, policy=email.policy.strict)
    bodies = [(part.get_content_type(), str(part.get_payload())) for part in message.iter_parts()]
    configs = [yaml.safe_load(body) for kind, body in bodies if kind == "application/node.eks.aws"]
    for config in configs:
        if (config["apiVersion"], config["kind"]) != ("node.eks.aws/v1alpha1", "NodeConfig"):
            raise ValueError(f"nodeadm does not take {config}")
    (config,) = configs or [{}]
    return {
        "scripts": [body for kind, body in bodies if kind == "text/x-shellscript"],
        "config": config.get("spec"),
    }


def bottlerocket(settings: dict[str, Any]) -> Any:
    for container in settings.get("bootstrap-containers", {}).values():
        container["user-data"] = base64.b64decode(container["user-data"]).decode()
    return settings
