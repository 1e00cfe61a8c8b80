"""How to reach this node's PostgreSQL, and any node's Patroni."""

import json
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Callable, Optional, TypeVar

Json = dict[str, Any]
T = TypeVar("T")

DISK = Path("data/postgresql")
PGDATA = DISK / "pgdata"
CONFIG = Path("etc/patroni/patroni.yml")
SHARED = Path("etc/patroni/shared.json")
SETTINGS = Path("etc/postgresql/postgresql.conf")
# Patroni reads all files in here. Unlike etc/, this account may write to it.
CONFIG_DIR = Path("var/patroni")


class Failure(Exception):
    """What the user is told."""


def config() -> Json:
    loaded: Json = json.loads(CONFIG.read_text())
    return loaded


def shared() -> Json:
    loaded: Json = json.loads(SHARED.read_text())
    return loaded


def store_login() -> dict[str, str]:
    """It is empty unless etcd asks for one."""
    file = CONFIG.with_name("etcd-login")
    if not file.exists():
        return {}
    user, _, password = file.read_text().rstrip("\n").partition(":")
    return {"username": user, "password": password}


def own_name() -> str:
    return str(config()["name"])


def run(*args: object, text: str = "") -> str:
    done = subprocess.run([str(arg) for arg in args], input=text, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode != 0:
        raise Failure((done.stderr or done.stdout).strip() or f"{args[0]} has exited with {done.returncode}")
    return done.stdout.strip()


def sql(query: str, connection: str = "service=self", **values: str) -> list[str]:
    """Runs statements one by one, and returns the rows. The query takes a value as :'name', or as :"name" for an identifier."""
    options = [f"--set={name}={value}" for name, value in values.items()]
    return run("psql", connection, "-XAtq", "--set=ON_ERROR_STOP=1", *options, text=query).splitlines()


def wait(seconds: float, attempt: Callable[[], T]) -> T:
    """Repeats an attempt until it no longer fails."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except Failure:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.3)


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Failure(otherwise)


def call(url: str, tls: Optional[ssl.SSLContext], body: Optional[Json], method: str, headers: dict[str, str], seconds: float) -> str:
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers, method=method)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls))
    try:
        with opener.open(request, timeout=seconds) as response:
            return str(response.read().decode())
    except urllib.error.HTTPError as refusal:
        raise Failure(f"{url} answers {refusal.code}: {refusal.read().decode().strip()}") from refusal
    except OSError as error:
        raise Failure(f"{url} does not answer: {error}") from error


def tls_context(authority: str, certificate: str, key: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=authority)
    context.load_cert_chain(certificate, key)
    return context


def patroni(route: str, body: Optional[Json] = None, member: Optional[Json] = None, method: str = "", seconds: float = 10) -> str:
    """Calls the API of this node, or of an entry of members()."""
    own = config()
    base = member["api_url"].rsplit("/", 1)[0] if member else "https://" + own["restapi"]["connect_address"]
    tls = tls_context(own["ctl"]["cacert"], own["ctl"]["certfile"], own["ctl"]["keyfile"])
    return call(base + route, tls, body, method or ("GET" if body is None else "POST"), {}, seconds)


def members() -> dict[str, Json]:
    return {member["name"]: member for member in json.loads(patroni("/cluster"))["members"]}


def connection_to(member: Json) -> str:
    return f"service=self host={member['host']}"


def connection_to_primary() -> str:
    """The node's own file lacks a primary that is about to leave, so that is used only while Patroni cannot say."""
    try:
        return "service=primary host=" + ",".join(member["host"] for member in members().values())
    except Failure:
        return "service=primary"


def is_running(pgdata: Path) -> bool:
    return subprocess.run(["pg_ctl", "status", "-D", pgdata], capture_output=True, check=False).returncode == 0


def control_data(pgdata: Path) -> dict[str, str]:
    lines = (line.partition(":") for line in run("pg_controldata", pgdata).splitlines())
    return {name: value.strip() for name, _, value in lines}
