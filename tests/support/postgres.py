"""A throwaway PostgreSQL server on loopback. `python -m tests.support.postgres COMMAND` runs that beside one."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path


class Server:
    def __init__(self, folder):
        self._folder, self._user = folder, "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"postgresql://kith@127.0.0.1:{self._port}/postgres"
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--username=kith", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k '' -c fsync=off -c full_page_writes=off -c max_connections=200"
        self._run("pg_ctl", "start", "--log=log", f"--options={options}")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def _run(self, name, *arguments):
        command = [program(name), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


def program(name):
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return found or sys.exit(f"{name} was not found. Install PostgreSQL; on Debian: sudo apt install postgresql")


@contextlib.contextmanager
def running_server():
    with tempfile.TemporaryDirectory(prefix="kith-postgres-") as folder:
        server = Server(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    with running_server() as running:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_POSTGRES_URL": running.url}))
