# The same hosts as in inventory.ini.
all:
  vars:
    ansible_user: deploy
    ansible_become: true
    ansible_ssh_private_key_file: ~/.ssh/caravan
  children:
    etcd:
      children:
        east:
          vars: {rack: east}
          hosts:
            db[1:2].east.example.com:
        west:
          vars: {rack: west}
          hosts:
            db[1:2].west.example.com:
        north:
          vars: {rack: north}
          hosts:
            db1.north.example.com:
              ansible_port: 2222
              ansible_ssh_common_args: -o ProxyJump=gate.example.com
