"""Nova's fake hypervisor, except that a server is a set of namespaces, which guest.sh makes, and a disk is a loop device in it.

The metadata test_fail=spawn fails a server's build, and test_fail=network leaves it without a cable.
"""

import base64
import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import IO, Any

from nova import exception
from nova.virt import fake

GUEST = Path(__file__).with_name("guest.sh")


def home_of(instance: Any) -> Path:
    return Path(os.environ["CLOUD_DIR"], "instances", instance.uuid)


def plug_in(file: Path, node: Path) -> IO[bytes]:
    """Loop devices are the whole machine's. This one goes by itself once it is closed and unmounted, as when the cloud ends."""
    device = subprocess.check_output(["losetup", "--find", "--show", file], text=True).strip()
    held = open(device, "rb")
    subprocess.check_call(["losetup", "--detach", device])
    node.parent.mkdir(parents=True, exist_ok=True)
    node.unlink(missing_ok=True)
    os.mknod(node, 0o60600, os.stat(device).st_rdev)
    return held


def cable_of(instance: Any, network_info: Any) -> list[str]:
    if not network_info or instance.metadata.get("test_fail") == "network":
        return []
    port = network_info[0]
    return ["tap" + port["id"][:11], port["address"], port["network"]["subnets"][0]["ips"][0]["address"]]


class Guests(fake.FakeDriver):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.running: dict[str, tuple[subprocess.Popen[bytes], list[IO[bytes]]]] = {}

    def spawn(self, context: Any, instance: Any, *args: Any, network_info: Any, block_device_info: Any, **options: Any) -> None:
        if instance.metadata.get("test_fail") == "spawn":
            raise exception.NovaException("the hypervisor was told to fail")
        super().spawn(context, instance, *args)
        home = home_of(instance)
        (home / "disks").mkdir(parents=True)
        (home / "user-data").write_bytes(base64.b64decode(instance.user_data or ""))
        for number, disk in enumerate(block_device_info["ephemerals"]):
            label = f"ephemeral{number}"
            subprocess.check_call(["mkfs.ext4", "-q", "-L", label, home / label, f"{disk['size']}G"], stdout=subprocess.DEVNULL)
        self.power_on(context, instance, network_info, block_device_info)

    def power_on(self, context: Any, instance: Any, network_info: Any, block_device_info: Any = None, accel_info: Any = None) -> None:
        super().power_on(context, instance, network_info)
        self.halt(instance)
        home = home_of(instance)
        disks = [plug_in(file, home / "disks/by-label" / file.name) for file in home.glob("ephemeral*")]
        for mapping in block_device_info["block_device_mapping"]:
            connection = mapping["connection_info"]
            # As udev names a disk of virtio's.
            disks.append(plug_in(Path(connection["data"]["device_path"]), home / "disks/by-id" / f"virtio-{connection['serial'][:20]}"))
        command = ["unshare", "--net", "bash", str(GUEST), "wire", str(home), instance.hostname, *cable_of(instance, network_info)]
        with open(home / "console", "a") as console:
            guest = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=console, stderr=console, start_new_session=True)
        self.running[instance.uuid] = guest, disks

    def halt(self, instance: Any) -> None:
        if instance.uuid not in self.running:
            return
        guest, disks = self.running.pop(instance.uuid)
        if guest.poll() is None:
            os.killpg(guest.pid, signal.SIGKILL)
            guest.wait()
        for disk in disks:
            disk.close()

    def power_off(self, instance: Any, timeout: int = 0, retry_interval: int = 0) -> None:
        self.halt(instance)
        super().power_off(instance)

    def soft_delete(self, instance: Any) -> None:
        """As with libvirt, Nova then switches the server off."""
        raise NotImplementedError

    def destroy(self, context: Any, instance: Any, network_info: Any, *args: Any, **options: Any) -> None:
        self.halt(instance)
        shutil.rmtree(home_of(instance), ignore_errors=True)
        super().destroy(context, instance, network_info)

    def get_console_output(self, context: Any, instance: Any) -> bytes:
        return (home_of(instance) / "console").read_bytes()
