"""Ends a server where Patroni does not."""

import contextlib
import time

import node
import psutil


def fence() -> None:
    if node.is_running(node.PGDATA):
        node.run("pg_ctl", "stop", "-D", node.PGDATA, "--mode=immediate")


def see_off() -> None:
    """A host's shutdown signals all processes at once. A standby may then wait for ever for one that it has not told to stop."""
    while (node.PGDATA / "standby.signal").exists() and node.is_running(node.PGDATA):
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            lines = (node.PGDATA / "postmaster.pid").read_text().splitlines()
            if lines and lines[-1].strip() == "stopping":
                # The checkpointer ignores this, and finishes its work.
                for child in psutil.Process(int(lines[0])).children():
                    child.terminate()
        time.sleep(0.2)
