"""The PostGIS server that YieldOps runs for a home when no database URL is set."""

import os
import pwd
import secrets
import shutil
import stat
import subprocess
from pathlib import Path

import psutil
from filelock import FileLock
from sqlalchemy import URL

from db.admin.binaries import MAJOR_VERSION, ROOT_FOLDER, program
from yieldops.common.local_servers import persistent_port, persistent_secret
from yieldops.errors import DatabaseError

OWNER = "yieldops"
# Under root the server runs as `nobody`. A group that no account has keeps other such processes out.
SERVER_GROUP = 60917

SETTINGS = """
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
search_path = 'yieldops, public'
shared_buffers = 256MB
work_mem = 64MB
maintenance_work_mem = 256MB
max_wal_size = 2GB
random_page_cost = 1.1
jit = off
dynamic_shared_memory_type = mmap
log_checkpoints = off
"""


class EmbeddedServer:
    """Listens on loopback only, with a generated password."""

    def __init__(self, home: Path) -> None:
        self.home = home
        # The user's PG* variables and secrets are none of the server's business.
        self.environment = {"PATH": os.defpath, "LC_ALL": "C"}
        self.folder = home / "database"
        self.data = self.folder / "server" / str(MAJOR_VERSION)
        self.log = self.folder / "server" / "log"

    def start(self) -> URL:
        """Start the server unless it is up, creating it first if need be."""
        with FileLock(self.home / "database.lock"):
            if not self.data.exists():
                self._create()
            if self.process() is None:
                # After a power cut the file may name a process that now is someone else's.
                (self.data / "postmaster.pid").unlink(missing_ok=True)
                port = persistent_port(self.folder / "port")
                options = f"-p {port} -c {self._name_setting()}"
                self._run("pg_ctl", "start", "-t600", "-D", self.data, "-l", self.log, "-o", options)
        password, port = persistent_secret(self.folder / "password"), int((self.folder / "port").read_text())
        return URL.create("postgresql", OWNER, password, "127.0.0.1", port, "postgres")

    def stop(self) -> bool:
        """Stop the server, and say whether it was up."""
        if self.process() is None:
            return False
        self._run("pg_ctl", "stop", "-t600", "-D", self.data, "-m", "fast")
        return True

    def remove(self) -> None:
        """Stop the server and delete its data."""
        self.stop()
        shutil.rmtree(self.folder.resolve(), ignore_errors=True)
        self.folder.unlink(missing_ok=True)

    def process(self) -> psutil.Process | None:
        """The running server, also where its home was moved. A copy of a home does not share it."""
        try:
            process = psutil.Process(int((self.data / "postmaster.pid").read_text().partition("\n")[0]))
            is_own = {self._name_setting(), str(self.data.resolve())} & set(process.cmdline())
            return process if is_own else None
        except (FileNotFoundError, ValueError, psutil.Error):
            return None

    def _name_setting(self) -> str:
        """Names the server after its folder's inode, which moving keeps and copying does not."""
        folder = self.data.stat()
        return f"cluster_name=yieldops-{folder.st_dev}-{folder.st_ino}"

    def _create(self) -> None:
        server = self._make_folders()
        if other := [path.parent.name for path in server.glob("[0-9]*/PG_VERSION")]:
            raise DatabaseError(f"{server} holds data of PostgreSQL {other[0]}, not {MAJOR_VERSION}")
        # Made aside and renamed, so that an interrupted start leaves no half-made server.
        draft = server / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        password = server / "first-password"
        password.write_text(persistent_secret(self.folder / "password"))
        password.chmod(0o644)
        try:
            self._run(
                *("initdb", "-D", draft, "-U", OWNER, "--auth=scram-sha-256", "--pwfile", password),
                *("--encoding=UTF8", "--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"),
            )
        finally:
            password.unlink()
        with (draft / "postgresql.conf").open("a") as settings:
            settings.write(SETTINGS)
        draft.rename(self.data)

    def _make_folders(self) -> Path:
        server, account = self.data.parent, _account()
        if self.folder.is_symlink() and not self.folder.exists():
            raise DatabaseError(f"the database of this home was in {self.folder.readlink()}, which is gone")
        if account and not self.folder.exists() and not _open_to_others(self.home):
            program("initdb")
            elsewhere = ROOT_FOLDER / f"database-{secrets.token_hex(6)}"
            elsewhere.mkdir(mode=0o700)
            self.folder.symlink_to(elsewhere)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        server.mkdir(mode=0o700, exist_ok=True)
        if account:
            os.chown(self.folder, 0, SERVER_GROUP)
            self.folder.chmod(0o710)
            os.chown(server, account, SERVER_GROUP)
        return server

    def _run(self, name: str, *arguments: str | Path) -> None:
        account = _account()
        done = subprocess.run(
            [program(name), *(part.resolve() if isinstance(part, Path) else part for part in arguments)],
            user=account,
            group=account and SERVER_GROUP,
            extra_groups=[] if account else None,
            cwd="/",
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        if done.returncode:
            output = self.log.read_text(errors="replace") if self.log.exists() else done.stderr
            raise DatabaseError(f"{name} failed for {self.folder}:\n" + "\n".join(output.splitlines()[-5:]))


def _account() -> int | None:
    """The account to run the server as, where it cannot be our own."""
    return pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None


def _open_to_others(folder: Path) -> bool:
    return all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents))
