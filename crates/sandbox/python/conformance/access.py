"""Who gets into the API server."""

from conformance.rig import IN_USE, INVALID, ROLES, Json, Platform, eks, refused, sandbox, token_for, until

UNAUTHORIZED = "You must be logged in"


def entries_and_policies(platform: Platform) -> None:
    name = platform.name
    assert "kube-system" in platform.kubectl("get namespaces")
    assert UNAUTHORIZED in platform.kubectl("get pods", token_for("another-cluster"))
    developer = token_for(name, "developers")
    assert UNAUTHORIZED in platform.kubectl("get pods", developer)
    entry = {"clusterName": name, "principalArn": f"{ROLES}/developers"}
    mistakes: list[tuple[Json, str]] = [
        ({"principalArn": f"{ROLES}/nobody"}, "invalid principal"),
        ({"kubernetesGroups": ["system:masters"]}, "cannot start with system:"),
        ({"username": "dev-{{SessionName}}"}, "colon"),
        ({"type": "EC2_LINUX", "username": "node"}, "STANDARD"),
    ]
    for mistake, text in mistakes:
        with refused(INVALID, text):
            eks.create_access_entry(**entry | mistake)
    eks.create_access_entry(**entry)
    with refused(IN_USE):
        eks.create_access_entry(**entry)
    assert "Forbidden" in platform.kubectl("get pods", developer)
    edit = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy"
    eks.associate_access_policy(
        **entry, policyArn=edit, accessScope={"type": "namespace", "namespaces": ["def*"]}
    )
    assert "created" in platform.kubectl("create configmap mine", developer)
    assert "Forbidden" in platform.kubectl("get pods --namespace=kube-system", developer)
    # A fresh one, since the API server remembers a good token for ten seconds.
    unused = token_for(name, "developers")
    sandbox("clock --advance 16m")
    assert UNAUTHORIZED in platform.kubectl("get pods", unused)
    eks.delete_access_entry(**entry)


def authentication_modes(platform: Platform) -> None:
    def move_to(mode: str) -> None:
        platform.finish(
            eks.update_cluster_config(name=platform.name, accessConfig={"authenticationMode": mode})
        )

    def whoami() -> str:
        return platform.kubectl("auth whoami", token_for(platform.name, "readonly"))

    rows = f'[{{"rolearn":"{ROLES}/readonly","username":"reader"}}]'
    platform.kubectl(f"create configmap aws-auth --namespace=kube-system --from-literal=mapRoles={rows}")
    until(lambda: "reader" in whoami())
    with refused(INVALID, "Unsupported authentication mode update"):
        move_to("CONFIG_MAP")
    move_to("API")
    assert "reader" not in whoami()
