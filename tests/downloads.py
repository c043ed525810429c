"""Fetches, once per machine, what the tests need from the network. `make test` runs this first."""

from importlib.util import find_spec
from subprocess import CalledProcessError

from db.admin.binaries import program
from tests.web import axe
from yieldops.errors import SourceError
from yieldops.models.deep.encoders import ready

if __name__ == "__main__":
    program("postgres")
    try:
        axe.fetch()
    except (OSError, CalledProcessError) as error:
        print(f"The accessibility checks need axe-core, which npm could not fetch: {error}")
    if find_spec("torch"):
        try:
            ready("vit-base", None)
        except SourceError as error:
            print(f"The test of the pretrained ViT will be skipped: {error}")
