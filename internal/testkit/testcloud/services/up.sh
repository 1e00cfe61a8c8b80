#!/bin/bash
# Usage: up.sh ROOT DIRECTORY
# The first process of a cloud, in namespaces of its own for processes and mounts. All of it ends with standard input.
# ROOT has the unpacked packages. DIRECTORY gets the cloud's state, in memory.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
root=$1 dir=$2
mount -t tmpfs -o mode=700 cloud "$dir"
mkdir -p "$dir"/{db,etc,log,lock,images,volumes,instances,py/testcloud-1.dist-info}
trap 'tail -n 15 "$dir"/log/* >&2' ERR

libs=$root/usr/lib/x86_64-linux-gnu
export PYTHONPATH=$here:$dir/py:$root/usr/lib/python3/dist-packages PYTHONWARNINGS=ignore EVENTLET_NO_GREENDNS=yes
export LD_LIBRARY_PATH=$libs:$root/lib/x86_64-linux-gnu:$libs/blas:$libs/lapack
export PATH=$root/usr/bin:$root/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin CLOUD_DIR=$dir
printf 'Metadata-Version: 2.1\nName: testcloud\nVersion: 1\n' >"$dir/py/testcloud-1.dist-info/METADATA"
printf '[neutron.ml2.mechanism_drivers]\nbindall = bind_all:BindAll\n' >"$dir/py/testcloud-1.dist-info/entry_points.txt"

# Nova's own port is behind a proxy of the test's, which has 15004.
keystone=15000 placement=15001 glance=15002 neutron=15003 nova=15014 cinder=15005
login="auth_type = password
auth_url = http://127.0.0.1:$keystone/v3
username = admin
password = secret
project_name = admin
user_domain_name = Default
project_domain_name = Default
region_name = RegionOne"

database() {
	echo "mysql+pymysql://root@localhost/$1?unix_socket=$dir/db.sock&charset=utf8"
}

paste_ini() {
	find "$root/usr/share/$1-common" "$root/etc/$1" -name '*api-paste.ini' -print -quit 2>/dev/null || true
}

# configure SERVICE reads the service's own settings, which begin in [DEFAULT].
configure() {
	cat >"$dir/etc/$1.conf" <<END
[DEFAULT]
transport_url = fake:/
use_stderr = true
state_path = $dir
$(cat)
[database]
connection = $(database "$1")
[oslo_concurrency]
lock_path = $dir/lock
[keystone_authtoken]
www_authenticate_uri = http://127.0.0.1:$keystone/v3
interface = public
service_token_roles = admin
service_token_roles_required = true
$login
END
}

configure keystone <<END
[identity]
password_hash_rounds = 4
[cache]
enabled = true
backend = dogpile.cache.memory
[fernet_tokens]
key_repository = $dir/fernet
[fernet_receipts]
key_repository = $dir/fernet
[credential]
key_repository = $dir/credential
END
configure placement <<END
[placement_database]
connection = $(database placement)
END
configure glance <<END
bind_host = 127.0.0.1
bind_port = $glance
workers = 0
enabled_backends = file:file
[glance_store]
default_backend = file
[file]
filesystem_store_datadir = $dir/images
[os_glance_staging_store]
filesystem_store_datadir = $dir/images/staging
[os_glance_tasks_store]
filesystem_store_datadir = $dir/images/tasks
[paste_deploy]
flavor = keystone
config_file = $(paste_ini glance)
END
configure neutron <<END
bind_host = 127.0.0.1
bind_port = $neutron
api_paste_config = $(paste_ini neutron)
api_workers = 0
rpc_workers = 0
rpc_state_report_workers = 0
core_plugin = ml2
service_plugins = router
dhcp_agent_notification = false
notify_nova_on_port_status_changes = false
notify_nova_on_port_data_changes = false
[ml2]
type_drivers = local,flat
tenant_network_types = local
mechanism_drivers = bindall
extension_drivers = port_security
END
configure nova <<END
my_ip = 127.0.0.1
osapi_compute_listen = 127.0.0.1
osapi_compute_listen_port = $nova
compute_driver = guests.Guests
# Neutron locks the subnet for each new port, and many at once time out on a busy machine.
max_concurrent_builds = 1
instances_path = $dir/instances
# A deleted server lingers, as in many clouds.
reclaim_instance_interval = 3600
# A guest would lose its root disk.
shelved_offload_time = -1
[wsgi]
api_paste_config = $(paste_ini nova)
[api_database]
connection = $(database nova_api)
[vnc]
enabled = false
[notifications]
notification_format = unversioned
[cinder]
catalog_info = volumev3::publicURL
[service_user]
send_service_user_token = true
$login
[placement]
$login
[neutron]
$login
END
configure cinder <<END
my_ip = 127.0.0.1
osapi_volume_listen = 127.0.0.1
osapi_volume_listen_port = $cinder
api_paste_config = $(paste_ini cinder)
auth_strategy = keystone
enabled_backends = files
scheduler_driver_init_wait_time = 1
[files]
volume_driver = sparse_files.SparseFiles
[coordination]
backend_url = file://$dir/lock
[nova]
interface = public
$login
END

start() {
	"${@:2}" </dev/null >>"$dir/log/$1.log" 2>&1 &
}

await() {
	for _ in $(seq 3000); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.2
	done
	return 1
}

answers() {
	await curl --noproxy '*' -s -m 20 "http://127.0.0.1:$1/"
}

sql() {
	mariadb --no-defaults -S "$dir/db.sock" -uroot "$@"
}

messages=$(dirname "$(find "$root/usr/share" /usr/share/m{ysql,ariadb} -path '*/english' -print -quit 2>/dev/null || true)")
start db mariadbd --no-defaults --user=root --datadir="$dir/db" --socket="$dir/db.sock" --skip-networking --skip-grant-tables \
	--lc-messages-dir="$messages" --innodb-flush-log-at-trx-commit=0 --innodb-file-per-table=0 --innodb-flush-method=nosync \
	--debug-no-sync --innodb-use-native-aio=0 --character-set-server=utf8 --max-connections=500
await sql -e 'select 1'
for name in keystone placement glance neutron nova nova_api nova_cell0 cinder; do
	sql -e "create database $name"
done
printf '%s\n' neutron nova keystone cinder glance placement |
	xargs -P 2 -I {} sh -c "/usr/bin/python3 -m make_tables {} >'$dir/log/tables-{}.log' 2>&1"

for name in keystone placement glance neutron cinder; do
	start $name /usr/bin/python3 -m serve $name
done
answers $keystone
/usr/bin/python3 -m seed catalog
answers $placement
start nova /usr/bin/python3 -m serve nova
for port in $glance $neutron $nova $cinder; do
	answers $port
done
/usr/bin/python3 -m seed resources
echo up
cat >/dev/null
