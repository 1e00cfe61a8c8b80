# For `caravan image import --properties`: each node of this image gets a volume that outlives it, and the flavor's scratch space in two halves.
os: {family: debian, release: 12}
block_device_mapping:
  - {device_name: /dev/sdb, volume_size: 10, delete_on_termination: false}
mappings:
  - {virtual: ephemeral0, device: sdc1}
  - {virtual: ephemeral1, device: sdc2}
