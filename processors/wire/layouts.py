"""Every information unit and command. The decoders and encoders are all derived from this."""

from typing import NamedTuple

from processors.wire.envelope import Command
from processors.wire.parts import Code, Layout, Number, Opaque, Repeat, Text, Time


class Unit(NamedTuple):
    name: str
    layout: Layout


VEHICLE, POSITION = 0x01, 0x05
VENDOR_FIRST, VENDOR_LAST = 0x80, 0xFE
SIGNATURE = 0xFF
# The bits of a position's status.
NO_FIX, SOUTH, WEST = 1, 2, 4


def _temperature(name: str) -> Number:
    return Number(name, 1, offset=-40)


_VOLTAGE = Number("voltage_v", 2, 1)
_CURRENT_2016 = Number("current_a", 2, 1, -1000)
_CURRENT_2025 = Number("current_a", 2, 1, -3000)
_CELL = Number("voltage_v", 2, 3)
_PROBES = Repeat("temperatures_c", 2, _temperature("temperature_c"))
_COORDINATES = (Number("longitude", 4, 6), Number("latitude", 4, 6))
_MOTOR = (Code("number"), Code("state"), _temperature("controller_temperature_c"))
_ALARMS: Layout = (
    Code("level"),
    Code("flags", 4),
    *(Repeat(f"{source}_codes", 1, Code("code", 4)) for source in ("battery", "motor", "engine")),
    Repeat("other_codes", 1, Code("code", 4)),
)
_TEMPERATURES = Unit("temperatures", (Repeat("packs", 1, (Code("number"), _PROBES)),))
_SIGNATURE = (Code("algorithm"), Opaque("r"), Opaque("s"))
_VENDOR = dict.fromkeys(range(VENDOR_FIRST, VENDOR_LAST + 1), Unit("vendor", (Opaque("data"),)))


def _vehicle(current: Number) -> Layout:
    return (
        Code("vehicle_status"),
        Code("charging_status"),
        Code("drive_mode"),
        Number("speed_kmh", 2, 1),
        Number("odometer_km", 4, 1),
        _VOLTAGE,
        current,
        Number("soc", 1),
        Code("dcdc_status"),
        Code("gear"),
        Number("insulation_kohm", 2),
    )


def _hydrogen(temperature_decimals: int, concentration: Number) -> Layout:
    return (
        Number("hydrogen_temperature_max_c", 2, temperature_decimals, -40),
        Number("hydrogen_temperature_probe", 1),
        concentration,
        Number("hydrogen_concentration_sensor", 1),
        Number("hydrogen_pressure_max_mpa", 2, 1),
        Number("hydrogen_pressure_sensor", 1),
        Code("dcdc_status"),
    )


def _extremes(number_width: int) -> Layout:
    def extreme(name: str, source: str, value: Number) -> Layout:
        return Number(f"{name}_subsystem", 1), Number(f"{name}_{source}", number_width), value

    return (
        *extreme("voltage_max", "cell", Number("voltage_max_v", 2, 3)),
        *extreme("voltage_min", "cell", Number("voltage_min_v", 2, 3)),
        *extreme("temperature_max", "probe", _temperature("temperature_max_c")),
        *extreme("temperature_min", "probe", _temperature("temperature_min_c")),
    )


_MOTOR_2016 = (
    *_MOTOR,
    Number("speed_rpm", 2, 0, -20_000),
    Number("torque_nm", 2, 1, -2000),
    _temperature("temperature_c"),
    _VOLTAGE,
    _CURRENT_2016,
)
_FUEL_CELL_2016 = (
    _VOLTAGE,
    Number("current_a", 2, 1),
    Number("consumption_kg_per_100km", 2, 2),
    _PROBES,
    *_hydrogen(1, Number("hydrogen_concentration_max_mg_per_kg", 2)),
)
_ENGINE_2016 = (Code("state"), Number("speed_rpm", 2), Number("consumption_l_per_100km", 2, 2))
_PACK_2016 = (
    Code("number"),
    _VOLTAGE,
    _CURRENT_2016,
    Number("cells_total", 2),
    Number("cell_first", 2),
    Repeat("voltages_v", 1, _CELL),
)
_PEDALS = (Number("accelerator_percent", 1), Number("brake_percent", 1))

_MOTOR_2025 = (
    *_MOTOR,
    Number("speed_rpm", 2, 0, -32_000),
    Number("torque_nm", 4, 1, -20_000),
    _temperature("temperature_c"),
)
_HYDROGEN_2025 = (
    *_hydrogen(0, Number("hydrogen_concentration_max_percent", 2, 4)),
    Number("hydrogen_left_percent", 1),
    _temperature("dcdc_temperature_c"),
)
_PACK_2025 = (Code("number"), _VOLTAGE, _CURRENT_2025, Repeat("voltages_v", 2, _CELL))
_STACK_2025 = (
    Code("number"),
    _VOLTAGE,
    Number("current_a", 2, 1),
    Number("hydrogen_inlet_pressure_kpa", 2, 1, -100),
    Number("air_inlet_pressure_kpa", 2, 1, -100),
    _temperature("air_inlet_temperature_c"),
    _PROBES,
)

UNITS: dict[int, dict[int, Unit]] = {
    2016: {
        VEHICLE: Unit("vehicle", (*_vehicle(_CURRENT_2016), *_PEDALS)),
        0x02: Unit("motors", (Repeat("motors", 1, _MOTOR_2016),)),
        0x03: Unit("fuel_cell", _FUEL_CELL_2016),
        0x04: Unit("engine", _ENGINE_2016),
        POSITION: Unit("position", (Code("status"), *_COORDINATES)),
        0x06: Unit("extremes", _extremes(1)),
        0x07: Unit("alarms", _ALARMS),
        0x08: Unit("cell_voltages", (Repeat("packs", 1, _PACK_2016),)),
        0x09: _TEMPERATURES,
        **_VENDOR,
    },
    2025: {
        VEHICLE: Unit("vehicle", _vehicle(_CURRENT_2025)),
        0x02: Unit("motors", (Repeat("motors", 1, _MOTOR_2025),)),
        0x03: Unit("hydrogen", _HYDROGEN_2025),
        0x04: Unit("engine", (Number("speed_rpm", 2),)),
        POSITION: Unit("position", (Code("status"), Code("coordinate_system"), *_COORDINATES)),
        0x06: Unit("alarms", (*_ALARMS, Repeat("levels", 1, (Code("flag_bit"), Code("level"))))),
        0x07: Unit("cell_voltages", (Repeat("packs", 1, _PACK_2025),)),
        0x08: _TEMPERATURES,
        0x30: Unit("fuel_cell_stacks", (Repeat("stacks", 1, _STACK_2025),)),
        0x31: Unit("supercapacitor", (*_PACK_2025, _PROBES)),
        0x32: Unit("supercapacitor_extremes", _extremes(2)),
        **_VENDOR,
        SIGNATURE: Unit("signature", _SIGNATURE),
    },
}

TIME = Time("time")
_SESSION = (TIME, Code("serial", 2))
_LOGIN = (*_SESSION, Text("iccid", 20))
_SHARED_COMMANDS: dict[int, Layout] = {
    Command.REPORT: (TIME,),
    Command.REISSUE: (TIME,),
    Command.LOGOUT: _SESSION,
    Command.PLATFORM_LOGIN: (*_SESSION, Text("user", 12), Text("password", 20), Code("cipher")),
    Command.PLATFORM_LOGOUT: _SESSION,
    Command.HEARTBEAT: (),
    Command.TIME_REQUEST: (),
    Command.QUERY: (TIME,),
    Command.SET: (TIME,),
    Command.CONTROL: (TIME,),
}

# How the data of a request starts. Units follow in a report, and battery codes in a login.
COMMANDS: dict[int, dict[int, Layout]] = {
    2016: {
        Command.LOGIN: (*_LOGIN, Number("subsystems", 1), Number("battery_code_bytes", 1)),
        **_SHARED_COMMANDS,
    },
    2025: {
        Command.LOGIN: (*_LOGIN, Repeat("packs_per_manager", 1, Number("packs", 1))),
        **_SHARED_COMMANDS,
        Command.ACTIVATION: (
            TIME,
            Text("chip_id", 16),
            Opaque("public_key"),
            Text("activated_vin", 17),
            *_SIGNATURE,
        ),
        Command.ACTIVATION_RESULT: (Code("result"), Code("reason")),
        Command.KEY_EXCHANGE: (
            Code("cipher"),
            Opaque("key"),
            Time("valid_from"),
            Time("valid_until"),
        ),
    },
}
BATTERY_CODE_BYTES_2025 = 24
