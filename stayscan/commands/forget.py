"""`stayscan forget`"""

from typing import Annotated

import typer

from stayscan.commands.options import Kafka, Prefix, Store

app = typer.Typer(add_completion=False)


@app.command()
def forget(
    vin: Annotated[str, typer.Argument(metavar="VIN")],
    kafka: Kafka = None,
    store: Store = None,
    prefix: Prefix = None,
) -> None:
    """Erase a vehicle, and ignore its frames until it consents again.

    With --kafka the workers erase it. Without, it is erased from the store directly.
    """
    from stayscan.connections import store_of
    from stayscan.settings import load_settings
    from stayscan.vehicles.job import forget_in_store, forget_through_kafka

    settings = load_settings(kafka=kafka, store=store, prefix=prefix)
    if settings.kafka:
        forget_through_kafka(vin, settings)
        typer.echo(
            "Consent is withdrawn. The workers erase the vehicle when they read it.", err=True
        )
        return
    with store_of(settings, create=False) as opened:
        was_known = forget_in_store(vin, settings, opened)
    found = "The vehicle is erased." if was_known else "Nothing was held on that VIN."
    typer.echo(f"{found} Its frames are ignored from now on.", err=True)
