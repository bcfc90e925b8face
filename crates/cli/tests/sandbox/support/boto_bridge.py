"""Makes AWS calls for the tests: one JSON request a line in, one JSON reply a line out."""

import functools
import json
import sys
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, ClientError


@functools.cache
def client(service: str, region: str) -> Any:
    return boto3.client(service, region_name=region)


def call(service: str, region: str, operation: str, parameters: dict[str, Any]) -> Any:
    """Returns every page of the reply as one."""
    api = client(service, region)
    if api.can_paginate(operation):
        return api.get_paginator(operation).paginate(**parameters).build_full_result()
    reply = getattr(api, operation)(**parameters)
    reply.pop("ResponseMetadata", None)
    return reply


def main() -> None:
    for line in sys.stdin:
        try:
            outcome = {"Ok": call(**json.loads(line))}
        except (AttributeError, BotoCoreError, ClientError) as error:
            outcome = {"Err": str(error)}
        print(json.dumps(outcome, default=str), flush=True)


if __name__ == "__main__":
    main()
