#!/usr/bin/env python3
"""A Caravan plugin for Redis: one primary and any number of replicas. Copy it into $CARAVAN_HOME/plugins/."""
import json
import sys
from typing import Any, Callable

Json = dict[str, Any]
PASSWORD = "{{caravan:password:redis}}"
# With appendonly on, Redis reads only its log. So a missing log starts from the last dump, and one that is off is set aside.
SERVER = """#!/bin/sh
data=data/redis
if [ "$1" != etc/redis.conf ]; then :
elif grep -qx 'appendonly no' "$1"; then [ ! -d $data/appendonlydir ] || mv $data/appendonlydir "$data/appendonlydir.$(date +%s)"
elif [ ! -d $data/appendonlydir ] && [ -f $data/dump.rdb ]; then cp $data/dump.rdb $data/appendonly.aof; fi
PATH=${PATH#*:} exec redis-server "$@" $(cat data/redis/role 2>/dev/null)
"""
# While a node has another role than its file gives it, data/redis/role says which, and so goes with the data in a restore.
# Only a replica takes over, and the old primary takes no writes until that has all.
TAKE_OVER = """offset() { redis -h "$1" info replication | grep ^master_repl_offset; }
if redis role | grep -qx slave; then
    redis -h "$0" client pause 20000 write
    until [ "$(offset "$0")" = "$(offset "$CARAVAN_NODE_IP")" ]; do sleep 0.05; done
elif ! redis -h "$0" role | grep -qx slave; then
    echo "this node does not follow $0; replace it"; exit 1
fi
echo "$2" >data/redis/role; redis replicaof no one; redis -h "$0" replicaof "$CARAVAN_NODE_IP" "$1"; redis -h "$0" client unpause"""
FOLLOW = 'echo "$2" >data/redis/role; redis replicaof "$0" "$1"'


def describe(_: Json) -> Json:
    def setting(name: str, kind: str, default: Any, about: str, **more: Any) -> Json:
        return {"target": "redis", "name": name, "type": kind, "scope": "node", "default": default, "description": about, **more}

    return {
        "hooks": ["validate_cluster", "start_cluster", "observe", "around_stop", "join", "operate"],
        "description": {
            "name": "redis",
            "title": "Redis, with a primary and replicas",
            "versions": ["7"],
            "processes": ["primary", "replica"],
            "data": [{"process": "primary", "holds": "shared"}, {"process": "replica", "holds": "mirror"}],
            "needs": [{"program": name, "fix": "install Redis"} for name in ("redis-server", "redis-cli")],
            "targets": [{"name": "redis", "reserved": ["bind", "dir", "daemonize", "requirepass", "masterauth", "replicaof"]}],
            "configs": [
                setting("port", "int", 6379, "Port for clients and replicas", scope="cluster", fixed=True),
                setting("maxmemory-policy", "string", "noeviction", "What to evict when memory is full"),
                setting("appendonly", "string", "yes", "Whether writes are logged to disk", choices=["yes", "no"]),
            ],
            "operations": [
                {"name": "verify", "description": "Count the keys"},
                {"name": "backup", "description": "Take a dump", "extension": ".rdb"},
                {"name": "restore", "description": "Start from a dump", "needs": [{"program": "redis-check-rdb", "fix": "install Redis"}]},
                {"name": "recover", "description": "Give a new primary the data of a replica"},
            ],
            "example": [
                {"name": "primary", "node_processes": ["primary"], "count": 1},
                {"name": "replica", "node_processes": ["replica"], "count": 2},
            ],
        },
    }


def groups(request: Json, process: str) -> list[Json]:
    return [group for group in request["cluster"]["node_groups"] if process in group.get("node_processes", [])]


def nodes(request: Json, process: str) -> list[Json]:
    return sorted((node for group in groups(request, process) for node in group.get("instances", [])), key=lambda node: node["number"])


def primary(request: Json) -> Json:
    """There are two while one is being replaced, and then this is the successor."""
    return nodes(request, "primary")[-1]


def port_of(request: Json) -> str:
    return str(next(iter(request["settings"].values()))["redis"]["port"])


def validate_cluster(request: Json) -> Json:
    if sum(group["count"] for group in groups(request, "primary")) == 1:
        return {}
    return {"problems": [{"path": "node_groups", "cause": "Redis needs exactly one primary", "fix": "give one node that process"}]}


def node_state(request: Json, group: Json, node: Json) -> Json:
    settings = request["settings"][group["name"]]["redis"]
    port, leader = settings["port"], primary(request)
    lines = [f"{name} {value}" for name, value in sorted(settings.items())]
    lines += [f"bind {node['ip']}", "dir data/redis", f"requirepass {PASSWORD}", f"masterauth {PASSWORD}", "repl-diskless-sync-delay 0"]
    lines += [f"maxmemory {request['flavors'][group['flavor']]['ram'] // 2}mb"] * ("maxmemory" not in settings)
    lines += [f"replicaof {leader['ip']} {port}"] * (node != leader)
    info = {"exec": ["redis", "info", "replication"]}
    return {
        "disks": ["data/redis"],
        "env": {"vars": {"REDISCLI_AUTH": PASSWORD}},
        "files": [
            {"path": "etc/redis.conf", "content": "\n".join(lines) + "\n", "mode": 0o600},
            {"path": "bin/redis-server", "content": SERVER, "mode": 0o755, "on_change": "nothing"},
            {"path": "bin/redis", "content": f'#!/bin/sh\nexec redis-cli -h {node["ip"]} -p {port} "$@"\n', "mode": 0o755},
        ],
        "services": [{
            "name": "redis",
            "args": ["redis-server", "etc/redis.conf"],
            "ready": {**info, "expect": "role:master|master_link_status:up"},
            "stop_seconds": 300,  # It writes its dump as it stops.
        }],
        # Redis refuses a script that might write whenever it would refuse a write.
        "probes": {"replication": info, **({"writes": {"exec": ["redis", "eval", "#!lua\nreturn 1", "0"]}} if node == leader else {})},
        "position": {**info, "expect": r"master_repl_offset:(\d+)"},
    }


def configure_cluster(request: Json) -> Json:
    everyone = ",".join(f"{node['ip']}:{port_of(request)}" for node in nodes(request, "primary") + nodes(request, "replica"))
    states = {node["name"]: node_state(request, group, node) for group in request["cluster"]["node_groups"] for node in group.get("instances", [])}
    return {"layout": {
        "nodes": states,
        "endpoints": {"primary": f"redis://{primary(request)['ip']}:{port_of(request)}", "all": everyone},
        "credentials": {"password": PASSWORD},
        "try": ["redis", "ping"],
    }}


def start_cluster(request: Json) -> Json:
    return {"waves": [[primary(request)["name"]]]}


def observe(request: Json) -> Json:
    infos = {name: seen.get("probes", {}).get("replication", "") for name, seen in request.get("observations", {}).items()}
    primaries = [name for name, info in infos.items() if "role:master" in info]
    leader = next((node for node in nodes(request, "primary") if node["name"] in primaries), primary(request))
    online = infos.get(leader["name"], "").count("state=online")
    wanted = sum(group["count"] for group in request["cluster"]["node_groups"]) - 1
    check = {"name": "replication", "status": "green" if online == wanted else "yellow", "detail": f"{online} of {wanted} replicas are online"}
    refusal = request.get("observations", {}).get(leader["name"], {}).get("probes", {}).get("writes", "1").strip()
    if refusal != "1":
        check.update(status="red", detail=f"{leader['name']} refuses writes: {refusal}")
    if leader["name"] not in infos:
        check.update(status="red", detail=f"{leader['name']}, which should take the writes, could not be asked")
    elif primaries != [leader["name"]]:
        check.update(status="red", detail=f"{leader['name']} alone should take writes, and {' and '.join(primaries) or 'no node'} does")
    following = [name for name, info in infos.items() if f"master_host:{leader['ip']}\r" in info and "master_link_status:up" in info]
    # The primary lists its replicas by the address that they call from, which does not tell local nodes apart.
    members = [{"node": name, "in_touch": True} for name in [leader["name"], *following] if primaries and len(following) == online]
    return {"facts": {"leader": leader["name"], "checks": [check], "members": members}}


def shell(node: str, summary: str, script: str, *args: str, **more: Any) -> Json:
    run = {"args": ["sh", "-ec", script, *args], "timeout_seconds": 3600, "repeatable": True, **more}
    return {"summary": summary, "node": node, "run": run}


def switch(request: Json, old: Json, new: Json, for_good: bool) -> list[Json]:
    port = port_of(request)
    leads, follows = ("", "") if for_good else ("--replicaof no one", f"--replicaof {new['ip']} {port}")
    return [
        shell(new["name"], f"make {new['name']} the primary", TAKE_OVER, old["ip"], port, leads, timeout_seconds=15),
        shell(old["name"], f"have {old['name']} follow it", FOLLOW, new["ip"], port, follows),
    ]


def undone_by(steps: list[Json], others: list[Json]) -> list[Json]:
    return [{**step, "run": {**step["run"], "undo": other["run"]}} for step, other in zip(steps, reversed(others))]


def around_stop(request: Json) -> Json:
    """A replica stands in while the primary is away, and a successor takes over for good."""
    old, leaves = nodes(request, "primary")[0], request["reason"] == "leave"
    heirs = [node for node in nodes(request, "primary" if leaves else "replica") if node != old and node["name"] in request["healthy"]]
    if old["name"] not in request["nodes"] or not heirs:
        return {}
    away, back = switch(request, old, heirs[0], leaves), switch(request, heirs[0], old, True)
    return {"around": {old["name"]: {"before": undone_by(away, back), "after": undone_by(back, away)}}}


def join(request: Json) -> Json:
    """The primary's successor starts as its replica."""
    old, node = nodes(request, "primary")[0], request["node"]
    if node != primary(request)["name"] or old["name"] not in request.get("healthy", []):
        return {}
    follow = shell(node, f"have {node} follow {old['name']}", 'echo "$0" >data/redis/role', f"--replicaof {old['ip']} {port_of(request)}")
    start = {"summary": f"start {node}", "node": node, "start": True}
    return {"steps": [follow, start, {"summary": f"wait for {node}", "node": node, "await": True}]}


def operate(request: Json) -> Json:
    operation, node, leader = request["operation"], request.get("node"), primary(request)["name"]
    staged, stop = "data/redis.next/dump.rdb", {"summary": "stop", "stop": {}}
    if operation == "verify":
        return {"steps": [shell(leader, "count the keys", "redis info keyspace | grep ^db || echo no keys")]}
    if operation == "backup":
        # Written to a pipe, a dump keeps the mark that ends the transfer.
        dump = 'file=$(mktemp data/dump.XXXXXX); exec 3<"$file"; redis --rdb "$file" >&2 || failed=1; rm "$file"; [ -z "$failed" ]; cat <&3'
        return {"steps": [shell(request["node"], "take a dump", dump)]}
    if operation == "restore":
        load = {"summary": "load the dump", "node": leader, "fetch": staged}
        return {"steps": [load, shell(leader, "check the dump", f"redis-check-rdb {staged}"), stop]}
    if node == leader:
        return {"problems": [{"cause": "the primary still has its data", "fix": "restart it, or name it with --remove"}]}
    source = next(each for each in nodes(request, "replica") if each["name"] == node)
    follow = "redis replicaof $(sed -n 's/^replicaof //p' etc/redis.conf)"
    # A replica gives no dump while its primary is away.
    promote = shell(source["name"], f"promote {node}", "redis replicaof no one", undo={"args": ["sh", "-c", follow]})
    copy = shell(leader, f"copy the data of {node}", f"redis -h {source['ip']} --rdb {staged}")
    return {"steps": [promote, copy, shell(source["name"], f"demote {node}", follow), stop]}


HOOKS: dict[str, Callable[[Json], Json]] = {
    hook.__name__: hook for hook in (describe, validate_cluster, configure_cluster, start_cluster, observe, around_stop, join, operate)
}

if __name__ == "__main__":
    message = json.load(sys.stdin)
    json.dump(HOOKS[message["hook"]](message), sys.stdout)
