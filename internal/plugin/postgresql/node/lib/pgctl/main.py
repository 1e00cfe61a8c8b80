"""What Caravan does to PostgreSQL and Patroni on a node. Every command is safe to repeat."""

import os
import sys
from typing import Callable

import catalog
import data
import roles
import settings
import stopping
from node import Failure

COMMANDS: dict[str, Callable[..., None]] = {
    "prepare": settings.prepare,
    "reload": settings.reload,
    "settle": settings.settle,
    "fence": stopping.fence,
    "see-off": stopping.see_off,
    "step-down": roles.step_down,
    "stand-aside": roles.stand_aside,
    "catch-up": roles.catch_up,
    "forget": roles.forget,
    "reinit": roles.reinit,
    "catalog": catalog.apply,
    "drop": catalog.drop,
    "verify": catalog.verify,
    "found": data.found,
    "backup": data.backup,
    "unpack": data.unpack,
    "copy": data.copy,
    "replay": data.replay,
    "flush": data.flush,
    "await-shipping": data.await_shipping,
    "position": data.position,
    "progress": data.progress,
}


def main(name: str, *args: str) -> int:
    """With --try, a failure is only reported."""
    os.chdir(os.environ["CARAVAN_NODE_ROOT"])
    os.environ.pop("PGSERVICE", None)
    # The messages of PostgreSQL's programs are read here, and the user's settings must not cut this work short.
    os.environ["LC_MESSAGES"] = "C"
    os.environ["PGOPTIONS"] = "-c statement_timeout=0 -c idle_session_timeout=0 -c default_transaction_read_only=off -c search_path=pg_catalog"
    try:
        COMMANDS[name](*(arg for arg in args if arg != "--try"))
    except Failure as failure:
        print(failure, file=sys.stderr)
        return 0 if "--try" in args else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
