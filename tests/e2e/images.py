"""Small container images, made of this machine's own programs, and a registry that serves one.

usage: images.py FOLDER      serves what write_registry() left there, on 127.0.0.1:5000, and notes each request in FOLDER/requests
"""

import gzip
import hashlib
import http.server
import io
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"


def copy_with_libraries(root: Path, files: Iterable[Path]) -> None:
    """Each keeps its path."""
    paths = [str(path) for path in files]
    needed = re.findall(r"(/\S+) \(0x", subprocess.run(["ldd", *paths], capture_output=True, text=True).stdout)
    for path in {*paths, *needed}:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])


def make_root(root: Path, mark: str) -> Path:
    """A shell and a few tools. Its program `mark` prints that word, and no host has it."""
    copy_with_libraries(root, [Path("/bin") / name for name in ["sh", "cat", "id", "sleep", "touch", "dd"]])
    # Apptainer mounts no /tmp into a directory that lacks the place for it.
    (root / "tmp").mkdir(exist_ok=True)
    (root / "bin/mark").write_text(f'#!/bin/sh\necho {mark} "$@"\n')
    (root / "bin/mark").chmod(0o755)
    return root


def make_sif(apptainer: Path, root: Path, sif: Path) -> None:
    subprocess.run([apptainer, "--silent", "build", "--force", sif, root], check=True,
                   env={"PATH": f"{apptainer.parent}:/usr/bin:/bin", "APPTAINER_CONFIGDIR": f"{root}.config", "APPTAINER_DISABLE_CACHE": "1"})
    sif.chmod(0o644)


def write_registry(folder: Path, root: Path, settings: dict[str, list[str]]) -> None:
    def blob(contents: bytes, kind: str) -> dict[str, object]:
        digest = f"sha256:{hashlib.sha256(contents).hexdigest()}"
        (folder / digest).write_bytes(contents)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest, "size": len(contents)}

    folder.mkdir()
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for name in os.listdir(root):
            archive.add(root / name, name)
    config = {"os": "linux", "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()], "config": settings,
              "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]}}
    manifest = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST_TYPE, "config": blob(json.dumps(config).encode(), "config.v1+json"),
                           "layers": [blob(gzip.compress(layer.getvalue(), 1), "layer.v1.tar+gzip")]})
    (folder / "latest").write_text(manifest)
    blob(manifest.encode(), "manifest.v1+json")


class Registry(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        folder = Path(sys.argv[1])
        with open(folder / "requests", "a") as notes:
            print(self.command, self.path, file=notes)
        file = folder / self.path.rpartition("/")[2]
        body = file.read_bytes() if self.path.startswith("/v2/tiny/") and file.is_file() else b""
        self.send_response(200 if body or self.path == "/v2/" else 404)
        self.send_header("Content-Type", MANIFEST_TYPE if "/manifests/" in self.path else "application/octet-stream")
        self.send_header("Docker-Content-Digest", f"sha256:{hashlib.sha256(body).hexdigest()}")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


if __name__ == "__main__":
    http.server.ThreadingHTTPServer(("127.0.0.1", 5000), Registry).serve_forever()
