"""Moves the primary, and takes replicas in and out. Patroni does the promoting."""

import base64
import json
import time

import node
import settings
from node import Failure, require, wait

ASIDE = node.CONFIG_DIR / "stand-aside.yml"
# How long a replica may get no nearer to its primary.
PATIENCE = 120


def primary() -> str:
    leaders = [name for name, member in node.members().items() if member["role"] == "leader"]
    require(leaders, "there is no primary")
    return leaders[0]


def heir(wanted: str) -> str:
    """Picks a replica that has all that was acknowledged, or in asynchronous mode the nearest."""
    streaming = node.sql("select application_name from pg_stat_replication where state = 'streaming' order by replay_lsn desc")
    role = "sync_standby" if node.shared()["synchronous_mode"] else "replica"
    members = node.members()
    for name in streaming:
        member = members.get(name, {})
        if member.get("role") == role and not member.get("tags", {}).get("nosync") and wanted in ("", name):
            return name
    raise Failure(f"{wanted or 'no replica'} is {'not ' if wanted else ''}ready to take over")


def step_down(wanted: str = "") -> None:
    def attempt() -> None:
        if primary() == node.own_name():
            candidate = heir(wanted)
            # This shortens the checkpoint with which the server stops, and during which nobody can write.
            node.sql("checkpoint")
            print(node.patroni("/switchover", {"leader": node.own_name(), "candidate": candidate}, seconds=60))

    wait(60, attempt)
    (now,) = wait(60, lambda: node.sql("select inet_server_addr()", node.connection_to_primary()))
    require(wanted in ("", primary()), f"the primary is now at {now}, and is not {wanted}")
    wait(120, lambda: require(node.sql("select pg_is_in_recovery()") == ["t"], "the old primary has not become a replica"))


def stand_aside(state: str) -> None:
    if state == "on":
        ASIDE.write_text("tags: {nosync: true}\n")
    else:
        ASIDE.unlink(missing_ok=True)
    if node.is_running(node.PGDATA):
        wait(30, settings.reload_patroni)


def is_near(name: str) -> bool:
    query = "select 1 from pg_stat_replication where application_name = :'name' and state = 'streaming' and replay_lsn > sent_lsn - 16777216"
    return bool(node.sql(query, node.connection_to_primary(), name=name))


def advance(name: str) -> str:
    """Changes for as long as a replica gets nearer, by a copy or by replaying."""
    query = "select sum(backup_streamed) from pg_stat_progress_basebackup; select replay_lsn from pg_stat_replication where application_name = :'name'"
    return str(node.sql(query, node.connection_to_primary(), name=name))


def await_replica(name: str) -> None:
    seen, since, obstacle = "", time.monotonic(), ""
    while time.monotonic() < since + PATIENCE:
        try:
            if primary() == name or is_near(name):
                return
            obstacle = "it does not stream from the primary"
            now = advance(name)
            if now != seen:
                seen, since = now, time.monotonic()
        except Failure as failure:
            obstacle = str(failure)
        time.sleep(0.3)
    raise Failure(f"{name} has got no nearer to the primary for {PATIENCE} s: {obstacle}")


def await_standby() -> None:
    def attempt() -> None:
        confirms = node.sql("select 1 from pg_stat_replication where sync_state = 'sync'", node.connection_to_primary())
        require(confirms and any(member["role"] == "sync_standby" for member in node.members().values()), "no replica is synchronous")

    if node.shared()["synchronous_mode"]:
        wait(60, attempt)


def catch_up() -> None:
    await_replica(node.own_name())
    if primary() != node.own_name() and not ASIDE.exists():
        await_standby()


def reinit(name: str) -> None:
    member = node.members().get(name)
    if member is None:
        raise Failure(f"Patroni does not run on {name}; restart that node, or replace it")
    old_senders = node.sql("select pid from pg_stat_replication where application_name = :'name'", name=name)
    node.patroni("/reinitialize", {"force": True}, member)

    def has_let_go() -> None:
        require(not set(old_senders) & set(node.sql("select pid from pg_stat_replication")), f"{name} does not begin")

    wait(120, has_let_go)
    await_replica(name)
    await_standby()


def delete_member(name: str) -> None:
    """Patroni would leave its entry in etcd until that expires, and the slot with it."""
    own = node.config()
    store = own["etcd3"]
    tls = node.tls_context(store["cacert"], store["cert"], store["key"]) if "cacert" in store else None
    key = base64.b64encode(f"/service/{own['scope']}/members/{name}".encode()).decode()
    login = node.store_login()
    for host in store["hosts"]:
        base = f"{store['protocol']}://{host}/v3"
        headers: dict[str, str] = {}
        try:
            if login:
                token = node.call(base + "/auth/authenticate", tls, {"name": login["username"], "password": login["password"]}, "POST", {}, 5)
                headers["Authorization"] = json.loads(token)["token"]
            node.call(base + "/kv/deleterange", tls, {"key": key}, "POST", headers, 3)
            return
        except Failure as failure:
            print(failure)


def forget(name: str) -> None:
    def attempt() -> None:
        slots = node.sql("select 1 from pg_replication_slots where slot_name = :'slot'", node.connection_to_primary(), slot=slot)
        require(not slots, f"Patroni has not dropped the slot {slot}")

    slot = name.replace("-", "_")
    delete_member(name)
    wait(node.shared()["ttl"] + 15, attempt)
