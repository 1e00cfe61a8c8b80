# Needs examples/plugins/redis.py in $CARAVAN_HOME/plugins/.
name: cache
plugin_name: redis
plugin_version: "7"
node_groups:
  - {name: primary, node_processes: [primary], count: 1}
  - {name: replica, node_processes: [replica], count: 2}
