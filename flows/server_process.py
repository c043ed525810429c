"""The process of our own Prefect server. It ends when its parent closes its input, or dies."""

import asyncio
import gc
import os
import sys
import threading


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


async def _create_tables() -> None:
    """Straight from Prefect's models, as its migrations take seconds."""
    from prefect.server.database import provide_database_interface

    database = provide_database_interface()
    for table in database.Base.metadata.tables.values():
        # Prefect declares some indexes twice.
        table.indexes = set({index.name: index for index in table.indexes}.values())
    async with (await database.engine()).begin() as connection:
        await connection.run_sync(database.Base.metadata.create_all)


def main(port: int, scheduling: bool) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.set_threshold(200_000)
    if not scheduling:
        os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"
        os.environ["PREFECT_SERVER_REGISTER_BLOCKS_ON_START"] = "false"
        os.environ["PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION"] = "false"

    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.settings import Settings

    # Prefect spends a second on this key, which only tells apart several apps of one process.
    Settings.hash_key = lambda self: ""  # type: ignore[method-assign]

    if not scheduling:
        asyncio.run(_create_tables())
    # A single run needs none of the background services, whose writes can lock it out of SQLite.
    app = create_app(ephemeral=not scheduling, webserver_only=not scheduling)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2] == "1")
