import json
import socket
import subprocess
from contextlib import ExitStack, suppress

import boto3
import botocore.exceptions
import pytest

from memory_platform.services.programs import Program
from tests.support.waiting import eventually


def free_ports(count):
    with ExitStack() as probes:
        return [probes.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    weed = Program("seaweedfs", ("seaweedfs",), remedy="The tests need it.").bin_folder() / "weed"
    identity = {
        "name": "tests",
        "credentials": [{"accessKey": "key", "secretKey": "secret"}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (tmp_path / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = [f"{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    options = [
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3",
        "-s3.config=s3.json",
        "-dir=.",
        "-master.volumeSizeLimitMB=16",
    ]
    options += ["-master.telemetry=false", "-s3.port.iceberg=0"]
    options += [f"-{service}={port}" for service, port in ports.items()]
    environment = {
        "ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "ACCESS_KEY_ID": "key",
        "SECRET_ACCESS_KEY": "secret",
    }
    for name, value in (environment | {"DEFAULT_REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)

    def is_ready():
        assert server.poll() is None, (tmp_path / "weed.log").read_text()[-2_000:]
        with suppress(botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return boto3.session.Session().client("s3").create_bucket(Bucket="vault")
        return False

    with (
        (tmp_path / "weed.log").open("w") as log,
        subprocess.Popen([weed, "server", *options], cwd=tmp_path, stderr=log) as server,
    ):
        try:
            eventually(is_ready)
            yield "s3://vault"
        finally:
            server.kill()
