apiVersion: v1
kind: ConfigMap
metadata:
  name: check-space.sh
  namespace: user-system
  labels:
    bke.preprocess.script: "true"
data:
  check-space.sh: |
    #!/bin/sh
    free=$(df -Pk "$NODE_ROOT" | awk 'NR == 2 { print int($4 / 1024) }')
    echo "${NODE_NAME} at ${NODE_IP} has $free MiB free"
    [ "$free" -ge ${LEAST_MIB} ]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: preprocess-all-config
  namespace: user-system
data:
  config.json: |
    {
      "scripts": [
        {"scriptName": "check-space.sh", "order": 10, "params": {"LEAST_MIB": "100"}, "timeout": "30s"}
      ]
    }
