# Adds a Spark worker while nearly all cores are in use, and removes one while nearly none are. The master needs curl.
{% set cluster = pillar.get('cluster', 'compute') %}
{% set seconds = pillar.get('seconds', 15) %}
{% set samples = 4 %}

tick:
  timer.hold:
    - seconds: {{ seconds }}

measure:
  local.cmd:
    - tgt: G@cluster:{{ cluster }} and G@process:master
    - tgt_type: compound
    - func: cmd.run
    - kwarg:
        cmd: |
          set -e
          usage=$(curl -fsS --noproxy '*' "http://$CARAVAN_NODE_IP:8080/json/clusterutilization")
          caravan-event spark/load "$(echo "$usage" | tr -d '",' | LC_ALL=C awk '
            $1 == "cores" {all = $3}
            $1 == "coresused" {used = $3}
            END {printf "{\"busy\": %.2f}", all ? used / all : 0}')"
    - require:
      - timer: tick

load:
  reg.list:
    - add: busy
    - match: spark/load
    - prune: {{ samples }}
  check.len_gte:
    - value: {{ samples }}

{% for name, bound, step in [('grow', 'minimum: 0.9', 1), ('shrink', 'maximum: 0.1', -1)] %}
time_to_{{ name }}:
  calc.mean:
    - name: load
    - num: {{ samples }}
    - {{ bound }}
    - require:
      - check: load

{{ name }}:
  runner.cmd:
    - func: cluster.scale
    - kwarg: {name: {{ cluster }}, group: worker, by: {{ step }}, min: 1, max: {{ pillar.get('most', 5) }}}
    - cooldown: {{ seconds * samples }}
    - require:
      - calc: time_to_{{ name }}
{% endfor %}
