"""Puts the node's files in force, and fails with PostgreSQL's own words if it refuses them."""

import contextlib
import json
import time
from pathlib import Path

import node
import stopping
from node import Failure, Json, require, wait

# A copy of shared.json as this node has last sent it. It is sent only when it changes, by a roll or by its rollback,
# so a node that restarts in the middle of one does not take the others back.
SENT = node.DISK / "shared.json"
KEYS = Path("var/postgresql")


def check() -> None:
    """PostgreSQL reads its files in order to answer. Only a server that is stopped can try its libraries and its memory too."""
    has_data = (node.PGDATA / "global/pg_control").exists()
    options = ["-D", node.PGDATA if has_data else node.DISK, f"--config-file={node.SETTINGS.absolute()}"]
    try:
        if has_data and not node.is_running(node.PGDATA):
            node.run("postgres", *options, "-C", "shared_memory_size", "-c", "log_min_messages=warning")
            node.run("postgres", "--check", *options)
        else:
            node.run("postgres", *options, "-C", "max_connections")
    except Failure as failure:
        raise Failure(f"PostgreSQL refuses its settings: {failure}") from failure


def mark_sent() -> None:
    SENT.write_text(node.SHARED.read_text())


def is_unsent() -> bool:
    return SENT.read_text() != node.SHARED.read_text()


def copy_keys() -> None:
    KEYS.mkdir(mode=0o700, exist_ok=True)
    for name in ("server.pem", "node.pem"):
        unfinished = KEYS / "unfinished"
        unfinished.touch(mode=0o600)
        unfinished.write_bytes(node.SETTINGS.with_name(name).read_bytes())
        unfinished.replace(KEYS / name)


def prepare() -> None:
    # A server is left only if run-patroni was killed. Patroni 3.0 would take it over, and drop its synchronous standby without noticing.
    stopping.fence()
    check()
    copy_keys()
    node.CONFIG_DIR.mkdir(exist_ok=True)
    link = node.CONFIG_DIR / node.CONFIG.name
    if not link.is_symlink():
        link.symlink_to(node.CONFIG.absolute())
    login = node.CONFIG_DIR / "etcd-login.yml"
    login.touch(mode=0o600)
    login.write_text(json.dumps({"etcd3": node.store_login()}, ensure_ascii=False))
    if not SENT.exists():
        mark_sent()
    if is_unsent():
        node.run("patronictl", "-c", node.CONFIG_DIR, "edit-config", "--force", "--quiet", "--replace", node.SHARED)
        mark_sent()
    if not node.PGDATA.exists():
        # A new primary takes the lead before it puts its settings in etcd. A replica made in between would start with Patroni's own.
        wait(240, require_shared_in_store)


def require_shared_in_store() -> None:
    shared = node.run("patronictl", "-c", node.CONFIG_DIR, "show-config")
    require("max_connections" in shared, "no primary has put its settings in etcd")


def send() -> None:
    node.patroni("/config", node.shared(), method="PUT")
    mark_sent()


def reload() -> None:
    check()
    copy_keys()
    if not node.is_running(node.PGDATA):
        return
    if is_unsent():
        wait(30, send)
    # With one bad line PostgreSQL would keep its old rules, and then fail at its next start.
    refused = wait(30, lambda: node.sql("select 'line ' || line_number || ': ' || error from pg_hba_file_rules where error is not null"))
    require(not refused, "PostgreSQL refuses an access rule, in pg_hba.conf " + "; ".join(refused))
    reload_patroni()
    refused = node.sql(
        "select coalesce(name || ': ', '') || error from pg_file_settings f where error is not null"
        " and not exists (select from pg_settings s where s.name = lower(f.name) and pending_restart)"
        # A setting that has left the files has no name here.
        " and error not like '%cannot be changed without restarting the server'"
    )
    require(not refused, "PostgreSQL refuses its settings: " + "; ".join(refused))


def reload_patroni() -> None:
    """Patroni has PostgreSQL reload too."""
    (before,) = node.sql("select pg_conf_load_time()")
    node.patroni("/reload", {})
    wait(60, lambda: require(node.sql("select pg_conf_load_time()") != [before], "PostgreSQL has not reloaded"))


def differences(member: Json) -> dict[str, tuple[str, str]]:
    """Maps the settings that wait for a restart to what is in force, and what is wanted if Patroni keeps that."""
    wanted = node.shared()["postgresql"]["parameters"]
    query = "select name, pending_restart, setting from pg_settings where context = 'postmaster' and name !~ '^recovery_target'"
    rows = (row.split("|", 2) for row in node.sql(query, node.connection_to(member)))
    return {name: (value, wanted.get(name, "")) for name, pending, value in rows if pending == "t" or wanted.get(name, value) != value}


def restart(member: Json) -> None:
    print(f"restart PostgreSQL on {member['name']}")
    wait(60, lambda: node.patroni("/restart", {}, member, seconds=600))


def is_up(member: Json) -> bool:
    return member["state"] in ("running", "streaming")


def require_all_running() -> None:
    members = node.members().values()
    require(all(is_up(member) for member in members), "a server does not run")
    require(any(member["role"] == "leader" for member in members), "there is no primary")


def settle() -> None:
    """A replica's limits must be no lower than its primary's. So one that is to rise goes before that, and the rest after it."""
    if json.loads(node.patroni("/config")) != node.shared():
        send()
        # Each Patroni looks once in this time.
        time.sleep(node.shared()["loop_wait"] + 2)
    # A server that has just started is listed as running only after Patroni's next round.
    with contextlib.suppress(Failure):
        wait(15, require_all_running)
    running = [member for member in node.members().values() if is_up(member)]
    replicas = [member for member in running if member["role"] != "leader"]
    for replica in replicas:
        if any(new.isdigit() and int(new) > int(old) for old, new in differences(replica).values()):
            restart(replica)
    for member in running:
        if member["role"] == "leader" and differences(member):
            restart(member)
    for replica in replicas:
        settle_replica(replica)


def settle_replica(replica: Json) -> None:
    """It takes a lower limit only once it has replayed the primary's change of it."""
    pending: list[str] = []
    for _ in range(3):
        pending = sorted(wait(60, lambda: differences(replica)))
        if not pending:
            return
        (target,) = wait(60, lambda: node.sql("select pg_current_wal_lsn()", node.connection_to_primary()))
        query = "select 1 where pg_last_wal_replay_lsn() >= :'target'"
        wait(300, lambda: require(node.sql(query, node.connection_to(replica), target=target), f"{replica['name']} does not catch up"))
        restart(replica)
    raise Failure(f"{replica['name']} does not take up {', '.join(pending)}")
