"""One member of etcd for a test's managers, on the host named "store"."""

import contextlib
import json
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

from hosts import DRIVE, Host
from pool import wait_for

URL = "https://store:2379"
PEM = DRIVE / "etcd.pem"
KEY = DRIVE / "etcd.key"
ETCD_TABLE = f"""
[etcd]
endpoints = ["{URL}"]
authority = "{PEM}"
certificate = "{PEM}"
key = "{KEY}"
"""


def ask_etcd(host: Host, route: str, body: object) -> Any:
    """None if etcd does not answer."""
    said = host.root.run("curl", "--silent", "--fail", "--cacert", PEM, "--cert", PEM, "--key", KEY, "--data-binary", "@-",
                         f"{URL}/v3/{route}", input=json.dumps(body), status=None)
    return json.loads(said.stdout) if said.returncode == 0 else None


@contextlib.contextmanager
def etcd_on(host: Host, *options: str, usage: str = "serverAuth,clientAuth") -> Iterator[None]:
    """`usage` is that of the member's certificate."""
    host.script("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /O=test "
                f"-addext subjectAltName=DNS:store,IP:127.0.0.1 -out {PEM} -keyout {KEY}; chmod a+r {PEM} {KEY}\n"
                f"openssl req -x509 -key {KEY} -CA {PEM} -CAkey {KEY} -subj /O=member -addext extendedKeyUsage={usage} "
                "-addext subjectAltName=DNS:store,IP:127.0.0.1 -out /tmp/member.pem")
    # The host has neither this PATH, nor this machine's /home and /tmp.
    shutil.copy(shutil.which("etcd"), host.path("/var/tmp"))
    words = host.root.words("/var/tmp/etcd", "--data-dir", "/tmp/etcd", "--listen-client-urls", "https://0.0.0.0:2379",
                            "--advertise-client-urls", URL, "--client-cert-auth", "--trusted-ca-file", PEM,
                            "--cert-file", "/tmp/member.pem", "--key-file", KEY, *options)
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as etcd:
        try:
            health = ["curl", "--silent", "--fail", "--cacert", PEM, "--cert", PEM, "--key", KEY, f"{URL}/health"]
            wait_for(lambda: host.root.run(*health, status=None).returncode == 0, "etcd to answer")
            yield
        finally:
            etcd.kill()
