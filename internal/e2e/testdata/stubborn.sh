#!/bin/sh
# A plugin for the cluster "s", whose one service takes note of SIGTERM and goes on.
if grep -q '"hook": *"describe"'; then
	echo '{"description": {"name": "stubborn", "title": "A service that does not stop", "versions": ["1"], "processes": ["n"]}}'
	exit
fi
cat <<'END'
{"layout": {"nodes": {"s-n-001": {"services": [{
  "name": "stubborn", "stop_seconds": 2,
  "args": ["sh", "-c", "trap 'touch asked' TERM; touch up; while :; do sleep 0.05; done"],
  "ready": {"exec": ["test", "-e", "up"]}
}]}}}}
END
