"""Checks with boto3 and kubectl that a running sandbox does and refuses what AWS documents."""
