"""A driver for Cinder that keeps each volume and snapshot as a sparse file."""

import os
import subprocess
from pathlib import Path
from typing import Any

from cinder.volume import driver


def path_of(thing: Any) -> Path:
    return Path(os.environ["CLOUD_DIR"], "volumes", thing.id)


def copy(source: Any, target: Any) -> None:
    subprocess.check_call(["cp", "--sparse=always", path_of(source), path_of(target)])


class SparseFiles(driver.VolumeDriver):
    def nothing(self, *args: Any, **options: Any) -> None:
        pass

    check_for_setup_error = create_export = ensure_export = remove_export = terminate_connection = nothing

    def get_volume_stats(self, refresh: bool = False) -> dict[str, Any]:
        names = {"volume_backend_name": "files", "vendor_name": "test", "driver_version": "1", "storage_protocol": "local"}
        return {**names, "total_capacity_gb": 1000, "free_capacity_gb": 1000, "reserved_percentage": 0}

    def create_volume(self, volume: Any) -> None:
        path_of(volume).touch()
        os.truncate(path_of(volume), volume.size << 30)

    def clone_image(self, context: Any, volume: Any, *image: Any) -> tuple[None, bool]:
        """An image's content is of no account, since every server runs this machine's own root."""
        self.create_volume(volume)
        return None, True

    def create_snapshot(self, snapshot: Any) -> None:
        copy(snapshot.volume, snapshot)

    def create_volume_from_snapshot(self, volume: Any, snapshot: Any) -> None:
        copy(snapshot, volume)
        self.create_volume(volume)

    def delete_volume(self, volume: Any) -> None:
        path_of(volume).unlink(missing_ok=True)

    delete_snapshot = delete_volume

    def initialize_connection(self, volume: Any, connector: Any, **options: Any) -> dict[str, Any]:
        return {"driver_volume_type": "local", "data": {"device_path": str(path_of(volume))}}
