"""STS, and every key that the front door accepts."""

import base64
import secrets
from datetime import datetime, timezone
from typing import Any

from account.core import lag
from account.core.calls import Call, answers, handles
from account.core.errors import AwsError, refuse_unknown
from account.core.world import ACCOUNT, Json, world
from account.iam import policies
from account.iam.policies import iam_backend

CHAINED_SESSION_SECONDS = 3600

_sessions: dict[str, Json] = {}


def identity(principal: Any, session_name: str | None) -> Json:
    arn = (
        f"arn:aws:sts::{ACCOUNT}:assumed-role/{principal.name}/{session_name}"
        if session_name
        else principal.arn
    )
    return {
        "arn": arn,
        "principalArn": principal.arn,
        "principalId": principal.id,
        "sessionName": session_name,
    }


def issue(principal: Any, session_name: str | None, expires_at: float | None) -> Json:
    key_id = ("ASIA" if session_name else "AKIA") + base64.b32encode(secrets.token_bytes(10)).decode()
    _sessions[key_id] = {
        "accessKeyId": key_id,
        "secretAccessKey": secrets.token_hex(20),
        "sessionToken": secrets.token_hex(48) if session_name else None,
        "expiresAt": expires_at,
        "caller": identity(principal, session_name),
    }
    return _sessions[key_id]


@answers("IssueKey")
def issue_key(call: Call) -> Json:
    """A key that never expires, for `sandbox env`."""
    kind, name = call.params["kind"], call.params["name"]
    known = (iam_backend().roles if kind == "role" else iam_backend().users).values()
    for principal in known:
        if principal.name == name:
            return issue(principal, "sandbox" if kind == "role" else None, None)
    names = ", ".join(sorted(principal.name for principal in known))
    raise AwsError("NoSuchEntity", f"the account has no {kind} named {name}; it has: {names}", 404)


@answers("GetKey")
def get_key(call: Call) -> Json | None:
    key_id = call.params["AccessKeyId"]
    if key := _sessions.get(key_id):
        principal = policies.principal_by_arn(key["caller"]["principalArn"])
        return key if principal and principal.id == key["caller"]["principalId"] else None
    for user in iam_backend().users.values():
        for stored in user.access_keys:
            if stored.access_key_id == key_id and stored.status == "Active":
                secret = stored.secret_access_key
                return {"accessKeyId": key_id, "secretAccessKey": secret, "caller": identity(user, None)}
    return None


def user_id(caller: Json) -> str:
    return ":".join(filter(None, (caller["principalId"], caller["sessionName"])))


@handles("sts", "GetCallerIdentity")
def get_caller_identity(call: Call) -> Json:
    assert call.caller
    return {"Account": ACCOUNT, "Arn": call.caller["arn"], "UserId": user_id(call.caller)}


@handles("sts", "AssumeRole")
def assume_role(call: Call) -> Json:
    assert call.caller
    refuse_unknown(call.params, {"DurationSeconds", "RoleArn", "RoleSessionName"})
    arn = call.params["RoleArn"]
    role = policies.principal_by_arn(arn)
    trust = getattr(role, "assume_role_policy_document", None)
    names = {ACCOUNT, f"arn:aws:iam::{ACCOUNT}:root", call.caller["principalArn"], call.caller["arn"]}
    if not trust or lag.is_hidden("iam", arn) or not policies.admits(trust, names, "sts:AssumeRole"):
        message = (
            f"User: {call.caller['arn']} is not authorized to perform: sts:AssumeRole on resource: {arn}"
        )
        raise AwsError("AccessDenied", message, 403)
    seconds = call.params.get("DurationSeconds", 3600)
    if seconds > (CHAINED_SESSION_SECONDS if call.caller["sessionName"] else int(role.max_session_duration)):
        raise AwsError(
            "ValidationError", "The requested DurationSeconds exceeds the session limit for this role."
        )
    key = issue(role, call.params["RoleSessionName"], world.now + seconds)
    return {
        "Credentials": {
            "AccessKeyId": key["accessKeyId"],
            "SecretAccessKey": key["secretAccessKey"],
            "SessionToken": key["sessionToken"],
            "Expiration": datetime.fromtimestamp(key["expiresAt"], timezone.utc),
        },
        "AssumedRoleUser": {"Arn": key["caller"]["arn"], "AssumedRoleId": user_id(key["caller"])},
    }
