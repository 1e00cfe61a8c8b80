"""Runs a service: python3 -m serve SERVICE. Each imports only its own code, as some patch the standard library."""

import importlib
import os
import sys
from typing import Any

SERVICE = sys.argv[1]
ETC = os.environ["CLOUD_DIR"] + "/etc"
COMPUTE_HOSTS = 5


def serve_wsgi(application: Any, port: int) -> None:
    import socketserver
    from wsgiref import simple_server

    class Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
        daemon_threads = True
        request_queue_size = 256

    simple_server.make_server("127.0.0.1", port, application, Server).serve_forever()


def keystone() -> None:
    os.environ["OS_KEYSTONE_CONFIG_FILES"] = ETC + "/keystone.conf"
    serve_wsgi(importlib.import_module("keystone.server.wsgi").initialize_public_application(), 15000)


def placement() -> None:
    os.environ["OS_PLACEMENT_CONFIG_DIR"] = ETC
    serve_wsgi(importlib.import_module("placement.wsgi").init_application(), 15001)


def glance() -> None:
    importlib.import_module("glance.cmd.api").main()


def neutron() -> None:
    importlib.import_module("neutron.cmd.eventlet.server").main()


def nova() -> None:
    """All of Nova shares one process, so that the transport in memory can stand in for RabbitMQ."""
    importlib.import_module("nova.cmd")
    from nova import conf, config, context, objects, service
    from oslo_log import log

    config.parse_args(sys.argv)
    log.setup(conf.CONF, "nova")
    objects.register_all()
    # Nova looks for drivers only there.
    sys.modules["nova.virt.guests"] = importlib.import_module("guests")
    parts = [("conductor", "control"), ("scheduler", "control")]
    parts += [("compute", f"host{number + 1}") for number in range(COMPUTE_HOSTS)]
    for topic, host in parts:
        service.Service.create(host=host, binary="nova-" + topic, topic=topic).start()
    objects.host_mapping.discover_hosts(context.get_admin_context())
    api = service.WSGIService("osapi_compute")
    api.start()
    api.wait()


def cinder() -> None:
    import eventlet

    eventlet.monkey_patch()
    importlib.import_module("cinder.objects").register_all()
    from cinder import coordination, rpc, service
    from cinder.common import config
    from oslo_log import log

    config.CONF(sys.argv[1:], project="cinder")
    log.setup(config.CONF, "cinder")
    rpc.init(config.CONF)
    coordination.COORDINATOR.start()
    service.Service.create(binary="cinder-scheduler").start()
    service.Service.create(binary="cinder-volume", host="control@files", service_name="files").start()
    service.WSGIService("osapi_volume").start()
    eventlet.Event().wait()


sys.argv = [SERVICE, "--config-file", f"{ETC}/{SERVICE}.conf"]
{serve.__name__: serve for serve in (keystone, placement, glance, neutron, nova, cinder)}[SERVICE]()
