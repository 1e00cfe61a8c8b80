# Three members on servers of their own, each on another hypervisor and with a volume for its data.
name: db
plugin_name: etcd
plugin_version: "3.6"
provider: openstack
provider_settings:
  cloud: sky          # from `caravan cloud add sky`
  image: debian-12
  network: private
node_groups:
  - name: member
    node_processes: [etcd]
    count: 3
    flavor: m1.small
    anti_affinity_group: members
    volumes_per_node: 1
    volumes_size: 10
