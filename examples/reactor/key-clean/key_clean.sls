# Deletes the key of a node that has sent no beacon for a minute.
beacons:
  status.reg

forget:
  key.timeout:
    - delete: {{ pillar.get('silence', 60) }}
    - require:
      - status: beacons
