"""Every failure that is reported to the user in plain words, under one base class."""


class YieldOpsError(Exception):
    """A failure whose message is complete without a traceback and holds no secret."""

    exit_code = 1


class InputError(YieldOpsError):
    """A bad file, setting or argument. The message names the file, the row and the cause."""

    exit_code = 2


class SourceError(YieldOpsError):
    """An outside service did not give a usable answer."""


class SceneError(SourceError):
    """One scene could not be read."""

    def __init__(self, scene_key: str, cause: str) -> None:
        super().__init__(scene_key, cause)
        self.scene_key = scene_key
        self.cause = cause

    def __str__(self) -> str:
        return f"scene {self.scene_key}: {self.cause}"


class ClusterError(YieldOpsError):
    """The Dask cluster could not be reached or used."""

    def __str__(self) -> str:
        return f"the Dask cluster failed, so this machine did the work: {self.args[0]}"


class DeliveryError(YieldOpsError):
    """A message did not reach its recipient."""


class DatabaseError(YieldOpsError):
    """The database could not be started, reached or used."""


class RejectedValueError(DatabaseError):
    """The database works, but refused a value."""


class EditedError(DatabaseError):
    """An edit has outdated what a run had read. As after a lost database, no step can go on."""

    def __str__(self) -> str:
        return "stopped for an edit; the run starts again"


class LeakError(YieldOpsError):
    """An input gives away the yield that it is meant to forecast."""
