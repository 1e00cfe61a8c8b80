"""Binds every port of Neutron's. With no agent to do so, Nova would fail each server."""

from typing import Any

from neutron_lib.plugins.ml2 import api


class BindAll(api.MechanismDriver):
    connectivity = "l2"

    def initialize(self) -> None:
        pass

    def bind_port(self, context: Any) -> None:
        context.set_binding(context.segments_to_bind[0]["id"], "other", {"port_filter": False}, status="ACTIVE")
