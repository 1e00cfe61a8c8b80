"""Makes a service's database: python3 -m make_tables SERVICE."""

import importlib
import os
import sys

KEYSTONE = "http://127.0.0.1:15000/v3"
OWNER = "--keystone-user 0 --keystone-group 0"
BOOTSTRAP = f"--bootstrap-password secret --bootstrap-region-id RegionOne --bootstrap-public-url {KEYSTONE} --bootstrap-internal-url {KEYSTONE}"
COMMANDS = {
    "keystone": ("keystone.cmd.manage", ["db_sync", f"fernet_setup {OWNER}", f"credential_setup {OWNER}", f"bootstrap {BOOTSTRAP}"]),
    "nova": ("nova.cmd.manage", ["api_db sync", "cell_v2 map_cell0", "cell_v2 create_cell --name cell1", "db sync"]),
    "neutron": ("neutron.db.migration.cli", ["upgrade heads"]),
    "placement": ("placement.cmd.manage", ["db sync"]),
    "glance": ("glance.cmd.manage", ["db sync"]),
    "cinder": ("cinder.cmd.manage", ["db sync"]),
}


def main(service: str) -> None:
    """Each command runs in a child, because it can parse its settings only once."""
    name, commands = COMMANDS[service]
    sys.argv = [service, "--config-file", f"{os.environ['CLOUD_DIR']}/etc/{service}.conf"]
    module = importlib.import_module(name)
    for command in commands:
        if os.fork() == 0:
            sys.argv += command.split()
            sys.exit(module.main())
        if os.wait()[1]:
            sys.exit(f"{name} {command} has failed")


main(sys.argv[1])
