#!/usr/bin/env python3
"""A plugin whose services and steps only write down that they have run."""
import json
import sys

request = json.load(sys.stdin)
hook = request["hook"]
nodes = [node["name"] for group in request["cluster"].get("node_groups") or [] for node in group.get("instances", [])]


def note(text):
    return {"args": ["sh", "-c", f'echo "{text}" >>var/deeds']}


def step(node, text):
    return {"summary": text, "node": node, "run": {**note(text), "undo": note("undo " + text)}}


def state():
    settings = next(iter(request["settings"].values()))["shop"]
    serve = 'echo "start $0 with $(cat etc/$0)" >>var/deeds; exec sleep 1000'
    return {
        "files": [
            *({"path": "etc/" + name, "content": settings[name], "services": [name]} for name in ("store", "web")),
            {"path": "etc/banner", "content": settings["banner"], "services": ["web"], "on_change": "reload"},
            {"path": "etc/web.pem", "content": "{{caravan:tls:node-cert/web}}", "on_change": "nothing"},
        ],
        "services": [{"name": name, "args": ["sh", "-c", serve, name]} for name in ("store", "web")],
        "reloads": {"web": note("reload web with $(cat etc/banner)")},
        "probes": {"broken": {"exec": ["ls", "var/broken"]}},
    }


answer = {}
if hook == "describe":
    effects = {"store": "restart", "web": "restart", "banner": "reload"}
    common = {"target": "shop", "type": "string", "scope": "cluster", "default": "plain", "choices": ["plain", "new"]}
    configs = [{**common, "name": name, "on_change": effect} for name, effect in effects.items()]
    description = {"name": "shop", "versions": ["1"], "processes": ["shop"], "configs": configs, "batches": True}
    answer = {"hooks": ["begin", "around_stop", "observe"], "description": description}
elif hook == "configure_cluster":
    sets = [{"name": name, "services": [name]} for name in ("store", "web")]
    answer = {"layout": {"nodes": {node: state() for node in nodes}, "sets": sets, "certificates": {"web": {"ca": "inner"}}}}
elif hook == "begin":
    answer = {"steps": [{"summary": "begin", "node": nodes[0], "run": note("begin " + request["set"])}]}
    if request.get("founding") and request["set"] == "web":
        # This lasts until it has been asked how far it has come, and a little longer.
        wait = {"args": ["sh", "-c", "until [ -e var/asked-twice ]; do sleep 0.1; done"]}
        asked = {"exec": ["sh", "-c", "[ ! -e var/asked ] || touch var/asked-twice; touch var/asked; echo half done"]}
        answer["steps"].append({"summary": "stock up", "node": nodes[0], "run": wait, "progress": asked})
elif hook == "around_stop":
    before = f"before a {request['reason']} of {request.get('set')}"
    answer = {"around": {node: {"before": [step(node, before)], "after": [step(node, "after it")]} for node in request["nodes"]}}
elif hook == "observe":
    is_broken = any("broken" in seen.get("probes", {}) for seen in request.get("observations", {}).values())
    answer = {"facts": {"checks": [{"name": "till", "status": "red" if is_broken else "green"}]}}
json.dump(answer, sys.stdout)
