- hosts: all
  vars:
    client: http://{{ ansible_host }}:2379
    peer: http://{{ ansible_host }}:2380
    members: "{% for h in groups.all %}{{ h }}=http://{{ hostvars[h].ansible_host }}:2380{{ '' if loop.last else ',' }}{% endfor %}"
  tasks:
    - name: Install the programs
      ansible.builtin.copy: {src: "{{ image }}/", dest: /opt/etcd/, mode: "0755"}
    - name: Write the configuration
      ansible.builtin.copy:
        dest: /opt/etcd/etcd.yml
        content: |
          name: {{ inventory_hostname }}
          data-dir: /opt/etcd/data
          listen-client-urls: {{ client }}
          advertise-client-urls: {{ client }}
          listen-peer-urls: {{ peer }}
          initial-advertise-peer-urls: {{ peer }}
          initial-cluster: {{ members }}
    - name: Start etcd
      ansible.builtin.command: /sbin/start-stop-daemon --start --background --make-pidfile --pidfile /opt/etcd/pid --exec /opt/etcd/etcd -- --config-file /opt/etcd/etcd.yml
    - name: Wait until it is healthy
      ansible.builtin.command: /opt/etcd/etcdctl --endpoints {{ client }} endpoint health
      register: health
      until: health.rc == 0
      retries: 30
      delay: 1
