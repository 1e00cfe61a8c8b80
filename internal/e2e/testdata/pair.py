#!/usr/bin/env python3
"""A plugin with two services, which note in data/stopped when they have stopped, and whether the network was still up."""
import json
import sys

SERVE = """trap 'sleep $1; echo $0 $(cat /sys/class/net/eth0/operstate) >>data/stopped; exit' TERM
while :; do sleep 1 & wait; done"""

request = json.load(sys.stdin)
if request["hook"] == "describe":
    answer = {"description": {"name": "pair", "versions": ["1"]}, "hooks": ["configure_cluster"]}
else:
    services = [{"name": name, "args": ["sh", "-c", SERVE, name, seconds]} for name, seconds in [("store", "0"), ("front", "1")]]
    nodes = [node["name"] for group in request["cluster"]["node_groups"] for node in group["instances"]]
    answer = {"layout": {"nodes": {node: {"disks": ["data"], "services": services} for node in nodes}}}
json.dump(answer, sys.stdout)
