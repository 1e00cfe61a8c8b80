"""Fills a new cloud: python3 -m seed catalog|resources."""

import sys
from typing import Any

from keystoneauth1 import identity, session

KEYSTONE = "http://127.0.0.1:15000/v3"
GLANCE = "http://127.0.0.1:15002"
NEUTRON = "http://127.0.0.1:15003"
NOVA = "http://127.0.0.1:15014/v2.1"
ENDPOINTS = {
    "placement": "http://127.0.0.1:15001",
    "image": GLANCE,
    "network": NEUTRON,
    "compute": "http://127.0.0.1:15004/v2.1",
    "volumev3": "http://127.0.0.1:15005/v3/%(project_id)s",
}
DOMAINS = {"user_domain_name": "Default", "project_domain_name": "Default"}
ADMIN = session.Session(identity.V3Password(KEYSTONE, username="admin", password="secret", project_name="admin", **DOMAINS))


def make(base: str, kind: str, **fields: Any) -> str:
    return str(ADMIN.post(f"{base}/{kind}s", json={kind: fields}).json()[kind]["id"])


def catalog() -> None:
    for kind, url in ENDPOINTS.items():
        service = make(KEYSTONE, "service", type=kind, name=kind)
        make(KEYSTONE, "endpoint", service_id=service, interface="public", region_id="RegionOne", url=url)
    project = make(KEYSTONE, "project", name="demo", domain_id="default")
    user = make(KEYSTONE, "user", name="demo", password="secret", domain_id="default")
    role = ADMIN.get(KEYSTONE + "/roles?name=member").json()["roles"][0]["id"]
    ADMIN.put(f"{KEYSTONE}/projects/{project}/users/{user}/roles/{role}")


def make_network(name: str, prefix: str, **fields: Any) -> tuple[str, str]:
    """It leaves the low addresses to the test and its hosts."""
    network = make(NEUTRON + "/v2.0", "network", name=name, **fields)
    pools = [{"start": prefix + ".100", "end": prefix + ".250"}]
    subnet = make(
        NEUTRON + "/v2.0", "subnet", network_id=network, ip_version=4, cidr=prefix + ".0/24", enable_dhcp=False, allocation_pools=pools
    )
    return network, subnet


def resources() -> None:
    make(NOVA, "flavor", id="1", name="small", vcpus=1, ram=512, disk=1)
    make(NOVA, "flavor", id="2", name="huge", vcpus=1, ram=512, disk=10**7)
    make(NOVA, "flavor", id="3", name="medium", vcpus=2, ram=1024, disk=1)
    make(NOVA, "flavor", id="4", name="roomy", vcpus=1, ram=512, disk=1, swap=64, **{"OS-FLV-EXT-DATA:ephemeral": 2})
    _, private = make_network("private", "10.77.0", shared=True)
    public, _ = make_network("public", "10.78.0", **{"router:external": True})
    router = make(NEUTRON + "/v2.0", "router", name="router", external_gateway_info={"network_id": public})
    ADMIN.put(f"{NEUTRON}/v2.0/routers/{router}/add_router_interface", json={"subnet_id": private})
    for name in ("guest", "guest-2"):
        image = ADMIN.post(GLANCE + "/v2/images", json={"name": name, "visibility": "public", "disk_format": "raw", "container_format": "bare"})
        ADMIN.put(GLANCE + image.json()["file"], data=bytes(1024), headers={"Content-Type": "application/octet-stream"})


{"catalog": catalog, "resources": resources}[sys.argv[1]]()
