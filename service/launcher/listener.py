"""The socket that the API listens on."""

import ipaddress
import socket

from service.launcher import LaunchError
from service.settings import Settings


def listen(settings: Settings) -> socket.socket:
    place = f"{settings.host}:{settings.port}"
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0])  # IPv4 first
        if not settings.owners_by_secret and not ipaddress.ip_address(address[0]).is_loopback:
            raise LaunchError(
                f"Anyone who can reach {place} could use the service. "
                "Set TANGENCY_API_KEYS=owner:secret, or listen on 127.0.0.1."
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        raise LaunchError(f"Cannot listen on {place}: {error.strerror}. Change --host or --port.") from error


def local_url(listener: socket.socket) -> str:
    """Where a program on this machine reaches the listener."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
