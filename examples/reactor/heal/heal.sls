# Replaces a node that has sent no beacon for a minute and does not answer.
{% set silence = pillar.get('silence', 60) %}

dead:
  status.silent:
    - seconds: {{ silence }}

heal:
  runner.cmd:
    - func: cluster.replace_node
    - kwarg:
        node: {$event: data.id}
        max_dead: 0.49  # with a larger share dead, suspect the network instead
        retries: 3      # for each cluster, in an hour
    - cooldown: {{ silence }}
    - require:
      - status: dead
