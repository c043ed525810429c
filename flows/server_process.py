"""The process of our own Prefect server. It ends when its parent closes its input, or dies."""

import os
import sys
import threading
import time

GRACE_S = 1


def _end_with_parent() -> None:
    sys.stdin.read()
    # Time for the last events to be recorded.
    time.sleep(GRACE_S)
    os._exit(0)


def main(port: int, scheduling: bool) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()

    import uvicorn
    from prefect.server.api.server import create_app

    uvicorn.run(create_app(ephemeral=not scheduling), host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "1")
