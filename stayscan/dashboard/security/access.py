"""Passwords: which part of the server a request may use, and in whose name."""

import base64
import time
from hashlib import sha256
from typing import Literal, NamedTuple

from fastapi import Request

from processors.errors import UserError
from stayscan.dashboard.language import Refused
from stayscan.dashboard.settings import DashboardSettings
from streams.address import Address

Role = Literal["users", "fleet_users", "tills"]
ROLES: tuple[Role, ...] = ("users", "fleet_users", "tills")
LOCAL_USER = "(local)"
WRONG_PASSWORDS_MAX = 20
"""Different ones, from one address, for one role, within the period below."""
PERIOD_S = 60

_REALMS = {"users": "shops", "fleet_users": "fleet", "tills": "tills"}


class Account(NamedTuple):
    role: Role
    name: str


class Access:
    def __init__(self, settings: DashboardSettings, address: Address) -> None:
        # By digest, so that the time a look-up takes says nothing about any password.
        self._accounts = {
            _digest(password.get_secret_value().encode()): Account(role, name)
            for role in ROLES
            for name, password in getattr(settings, role).items()
        }
        self._guarded = {account.role for account in self._accounts.values()}
        is_exposed = not address.is_loopback or bool(settings.hosts)
        if is_exposed and not self._accounts:
            where = "behind dashboard.hosts" if address.is_loopback else f"on {address}"
            raise UserError(
                f"The dashboard needs credentials to serve {where}: give dashboard.users, "
                "dashboard.fleet_users or dashboard.tills a name and a password, as in "
                "STAYSCAN_DASHBOARD__USERS__NAME=PASSWORD."
            )
        # Were homes open while shops are guarded, the shops' users could see them.
        self._is_private = not is_exposed and not settings.users
        self._guesses: dict[tuple[str, Role], set[bytes]] = {}
        self._period = 0

    def is_open(self, role: Role) -> bool:
        return self._is_private and role not in self._guarded

    def is_closed(self, role: Role) -> bool:
        return not self._is_private and role not in self._guarded

    def user(self, request: Request, *roles: Role) -> str:
        """The name of an account with one of these roles. Raises Refused otherwise."""
        if any(map(self.is_open, roles)):
            return LOCAL_USER
        role = next((role for role in roles if role in self._guarded), None)
        if role is None:
            setting = f"dashboard.{roles[0]}"
            raise Refused(
                403, f"This is closed until {setting} is set.", f"管理员设置 {setting} 后才能使用。"
            )
        if (period := int(time.monotonic() // PERIOD_S)) != self._period:
            self._guesses, self._period = {}, period
        source = client_of(request), role
        if len(self._guesses.get(source, ())) >= WRONG_PASSWORDS_MAX:
            wait = {"Retry-After": str(PERIOD_S)}
            raise Refused(
                429,
                "Too many wrong passwords: wait a minute.",
                "密码错误次数过多，请一分钟后再试。",
                wait,
            )
        header = request.headers.get("authorization")
        account = self._account(header) if header else None
        if account and account.role in roles:
            return account.name
        if header and not account:
            # A till that repeats an old password must not shut out the others behind its router.
            self._guesses.setdefault(source, set()).add(_digest(header.encode()))
        challenge = {"WWW-Authenticate": f'Basic realm="stayscan {_REALMS[role]}", charset="UTF-8"'}
        raise Refused(
            401,
            f"This needs a password from dashboard.{role}.",
            f"请刷新本页，输入 dashboard.{role} 中的账号和密码。",
            challenge,
        )

    def _account(self, header: str) -> Account | None:
        scheme, _, token = header.encode("latin-1").partition(b" ")
        if scheme.lower() == b"bearer":
            return self._accounts.get(_digest(token.strip()))
        try:
            name, _, password = base64.b64decode(token).decode().partition(":")
        except ValueError:
            return None
        account = self._accounts.get(_digest(password.encode()))
        # Names that come from environment variables have lost their case.
        return account if account and account.name.lower() == name.lower() else None


def client_of(request: Request) -> str:
    return request.client.host if request.client else ""


def _digest(password: bytes) -> bytes:
    return sha256(password).digest()
