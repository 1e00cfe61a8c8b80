#!/usr/bin/env python3
"""A plugin that asks something of its hosts, and leaves a mark on them."""
import json
import sys

request = json.load(sys.stdin)
nodes = [node["name"] for group in request["cluster"].get("node_groups") or [] for node in group.get("instances", [])]

ROOM = """
[ -e /run/room ] || { echo "$CARAVAN_NODE_IP has no room; make /run/room"; exit 2; }
[ "$(cat /run/room)" = "$1" ] || { printf 'the room is not\\n%s' "$1"; exit 1; }
echo "the room is $1"
"""
description = {
    "name": "tenant",
    "versions": ["1"],
    "processes": ["tenant", "guest"],
    "configs": [{"target": "flat", "name": "room", "type": "string", "scope": "node", "default": "small"}],
    "host_checks": [
        {"name": "room", "script": ROOM, "settings": ["flat.room"]},
        {"name": "sofa", "process": "guest", "script": "echo there is no sofa; exit 2"},
    ],
}
state = {
    "services": [{"name": "tenant", "args": ["sh", "-c", "touch /run/mark; exec sleep 1000"]}],
    "teardown": 'set -e; test -d "$CARAVAN_NODE_ROOT"; rm -f /run/mark; echo once >>/run/torn-down',
}
answers = {"describe": {"description": description}, "configure_cluster": {"layout": {"nodes": dict.fromkeys(nodes, state)}}}
json.dump(answers[request["hook"]], sys.stdout)
