"""`stayscan gateway`"""

from typing import Annotated

import typer

from stayscan.commands.options import Kafka, Metrics, Prefix

app = typer.Typer(add_completion=False)

Listen = Annotated[
    str | None,
    typer.Option("--listen", metavar="HOST:PORT", help="Where to listen. Default: 127.0.0.1:7325."),
]
Trusted = Annotated[
    bool,
    typer.Option(
        "--trusted-network", help="Listen off loopback with no password, VIN list or TLS."
    ),
]


@app.command()
def gateway(
    listen: Listen = None,
    kafka: Kafka = None,
    prefix: Prefix = None,
    metrics: Metrics = None,
    trusted_network: Trusted = False,
) -> None:
    """Take GB/T 32960 connections over TCP and publish their reports to Kafka.

    Off loopback it needs one of the settings gateway.platforms (passwords), gateway.vin_file and
    gateway.certificate_file (TLS), or --trusted-network.
    """
    from stayscan.connections import cluster_of
    from stayscan.settings import load_settings
    from streams.address import parse_address
    from streams.gateway.running import run_gateway

    own = {"listen": listen, "trusted_network": trusted_network or None}
    settings = load_settings(kafka=kafka, prefix=prefix, metrics=metrics, gateway=own)
    probes = parse_address(settings.metrics, "--metrics") if settings.metrics else None
    raise typer.Exit(run_gateway(settings.gateway, cluster_of(settings), probes))
