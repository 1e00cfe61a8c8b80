# The script module starts no Python on the node, which makes it faster than shell or command.
- hosts: all
  strategy: free
  tasks:
    - ansible.builtin.script: say.sh {{ inventory_hostname }}
      loop: [1, 2, 3, 4, 5]
