"""axe-core, the accessibility checker, from its makers' npm package."""

import base64
import hashlib
import subprocess
import tarfile
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

VERSION = "4.14.1"
SHA512 = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
SCRIPT = user_cache_path("yieldops") / f"axe-core-{VERSION}.js"


def fetch():
    """Store `SCRIPT`, once per machine."""
    if SCRIPT.exists():
        return
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["npm", "pack", "--silent", f"axe-core@{VERSION}"], cwd=folder, check=True, stdout=subprocess.PIPE
        )
        package = Path(folder, f"axe-core-{VERSION}.tgz")
        if hashlib.sha512(package.read_bytes()).digest() != base64.b64decode(SHA512):
            raise ValueError(f"{package.name} is not the pinned package")
        with tarfile.open(package) as files:
            SCRIPT.parent.mkdir(parents=True, exist_ok=True)
            SCRIPT.write_bytes(files.extractfile("package/axe.min.js").read())
