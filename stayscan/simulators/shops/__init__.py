"""Simulated tobacco shops, honest and otherwise."""

from stayscan.simulators.shops.district import District

__all__ = ["District"]
