"""Seeded plants with noise and shared hidden state. Their components are in components/."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from plants import Plant

# Up to this size a plant has the least of everything, so that the flat filter can follow it.
SMALL = 12


class NoisyPlant(Plant):
    """A plant of one of the families. The readings of a `quiet` one are never wrong."""

    def __init__(self, family: str, size: int, seed: int, quiet: bool = False) -> None:
        super().__init__(family, size, seed, 0.0 if quiet else FAMILIES[family].noise)
        self.name = f"{family}-{size}{'-quiet' if quiet else ''}-s{seed}"
        self.empty = FAMILIES[family].empty

    def build(self, shape: str, size: int) -> None:
        self.lines.append((Path(__file__).with_name("components") / f"{shape}.phca").read_text())
        FAMILIES[shape].wire(self, size)

    def source(self, component: str, kind: str, *inputs: str, read: bool = False) -> str:
        """Adds a part with one output, and gives that."""
        return self.part(component, *inputs, self.wire(kind, read))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def flag(self, wire: str, probability: float) -> None:
        """Perhaps adds a sensor to a `bool`."""
        if self.chance(probability):
            self.source("Flag", "bool", wire, read=True)

    def hazard(self, name: str, condition: str) -> None:
        self.lines.append(f"hazard {name}{len(self.lines)} = {condition};")

    def room(self, size: int) -> int:
        """How many parts it is short of a size."""
        return size - len(self.parts)


def avionics(plant: NoisyPlant, size: int) -> None:
    supplies = [plant.source("Psu", "bool") for _ in range(2)]
    beats = [plant.source("Cpu", "bool", supply) for supply in supplies]
    control = plant.source("Manager", "bool", *beats)
    if size > SMALL:
        plant.flag(plant.random.choice(beats), 1)
        plant.flag(plant.random.choice(supplies), 1)
    while plant.room(size) > 0:
        power = plant.source("Strap", "bool", *plant.random.sample(supplies, 2))
        gyros = [plant.source("Gyro", "bool", power) for _ in range(3)]
        valid = plant.source("Voter", "bool", *gyros, plant.wire("bool", read=True))
        for _ in range(plant.random.randint(1, 2)):
            plant.source("Servo", "bool", control, valid, plant.command("Order"), read=True)


def thermal(plant: NoisyPlant, size: int) -> None:
    sun = plant.source("Sun", "bool")
    while plant.room(size) > 0:
        flow = plant.source("Pump", "bool")
        for _ in range(plant.random.randint(2, 5)):
            temperature = plant.wire("Temp")
            plant.part("Zone", sun, flow, plant.source("Stat", "bool", temperature), temperature)
            plant.source("Probe", "Temp", temperature, read=True)
            if plant.room(size) <= 0:
                return


def conveyor(plant: NoisyPlant, size: int) -> None:
    full = plant.wire("bool")
    item, belts = plant.source("Feeder", "bool", full), 0
    while plant.room(size) > 1:
        if belts % 6 == 0:
            drive = plant.source("Drive", "bool")
        blocked, given = plant.wire("bool"), plant.wire("bool")
        plant.part("Belt", drive, item, blocked, given, full)
        plant.flag(full, 0.65 if belts else 1)
        item, full, belts = given, blocked, belts + 1
    plant.part("Exit", full)


def services(plant: NoisyPlant, size: int) -> None:
    peak = plant.source("Load", "bool")
    callees = [plant.source("Db", "bool") for _ in range(1 + size // 50)]
    while plant.room(size) > 0:
        callee = plant.random.choice(callees[: len(callees) // 2 + 1])
        callees.append(plant.source("Service", "bool", peak, callee))
        plant.flag(callees[-1], 0.8 if len(callees) > 2 else 1)


def hydraulics(plant: NoisyPlant, size: int) -> None:
    heavy = plant.source("Flight", "bool")
    lines: list[str] = []
    while plant.room(size) > 0:
        fluids = [plant.source("Reservoir", "bool") for _ in range(2)]
        heads = [plant.source("Pump", "Pressure", f, heavy, plant.command("Order")) for f in fluids]
        boost = plant.source("Transfer", "bool", *heads, read=plant.chance(0.3))
        for head, fluid in zip(heads, fluids, strict=True):
            gauged = plant.chance(0.6) and (size > SMALL or not lines)
            line = plant.source("Accumulator", "Pressure", head, fluid, boost, read=not gauged)
            lines.append(line)
            if gauged:
                plant.source("Gauge", "Pressure", line, read=True)
        for _ in range(plant.random.randint(2, 5) if size > SMALL else 1):
            first, second = plant.random.sample(lines[-4:], 2)
            plant.source("Surface", "bool", first, second, heavy, read=True)
        plant.hazard("unpowered", f"{first} == lost and {second} == lost")


def attitude(plant: NoisyPlant, size: int) -> None:
    torque = plant.wire("bool")
    glare = plant.source("Orbit", "bool", torque)
    locks: list[str] = []
    while plant.room(size) > 0:
        while len(locks) < 2 or (size > SMALL and plant.chance(0.3)):
            locks.append(plant.source("Tracker", "bool", glare, read=plant.chance(0.5)))
        pointing, unload = plant.wire("Pointing", read=True), plant.wire("bool")
        prime = plant.source("Selector", "bool", pointing, plant.command("Order"))
        speeds = [plant.wire("Speed", read=plant.chance(0.7)) for _ in range(2)]
        held = [
            plant.source("Wheel", "bool", driven, torque, unload, speed)
            for driven, speed in zip((prime, f"not {prime}"), speeds, strict=True)
        ]
        plant.part("Torquer", *speeds, unload)
        lock = " or ".join(plant.random.sample(locks[-3:], 2))
        plant.part("Axis", " or ".join(held), lock, pointing)
        plant.hazard("adrift", f"{pointing} == tumbling and not ({lock})")


def ring(plant: NoisyPlant, size: int) -> None:
    burst = plant.source("Interference", "bool")
    while plant.room(size) > 0 and (size > SMALL or len(plant.parts) == 1):
        stations = plant.random.randint(4, 9) if size > SMALL else 3
        frame = first = plant.wire("Frame")
        tapped, senders = plant.random.randrange(stations), []
        for station in range(stations):
            senders.append(plant.source("Station", "Frame", frame, burst, read=plant.chance(0.2)))
            frame = senders[-1]
            if station == tapped or plant.chance(0.6):
                frame = plant.source("Cable", "Frame", frame, burst)
            if station == tapped or (size > SMALL and plant.chance(0.3)):
                plant.source("Tap", "Frame", frame, read=True)
        plant.part("Monitor", frame, first, f"patience = {2 * stations + 1}")
        plant.hazard("collision", " and ".join(f"{sent} != silence" for sent in senders[:2]))


def battery(plant: NoisyPlant, size: int) -> None:
    while plant.room(size) > 0:
        current, volts, charges = plant.wire("Current", read=plant.chance(0.5)), [], []
        for _ in range(plant.random.randint(1, 3) if size > SMALL else 1):
            steady = plant.source("Converter", "bool")
            module = [
                plant.wire("Charge") for _ in range(4 if size > SMALL else 3 if size > 7 else 2)
            ]
            for charge in module:
                neighbour = plant.random.choice([other for other in module if other != charge])
                plant.part(
                    "Cell", current, plant.source("Balancer", "bool", charge, neighbour), charge
                )
                volts.append(plant.source("Sense", "Charge", charge, steady, read=True))
            charges += module
            if plant.room(size) <= 1:
                break
        high, flat = (" or ".join(f"{v} == {limit}" for v in volts) for limit in ("over", "empty"))
        plant.part("Charger", plant.command("Order"), high, flat, current)
        over = " or ".join(f"{charge} == over" for charge in charges[:4])
        plant.hazard("overcharge", f"{current} == charging and ({over})")


def tasks(plant: NoisyPlant, size: int) -> None:
    storm = plant.source("Radiation", "bool")
    while plant.room(size) > 0 and (size > SMALL or len(plant.parts) == 1):
        reset = plant.wire("bool", read=plant.chance(0.6))
        busy, results = ["false"], []
        for index in range(plant.random.randint(2, 5) if size > SMALL else 2):
            if index == 0 or (size > SMALL and plant.chance(0.5)):
                ready = plant.source("Device", "bool", storm, reset)
            higher, direct = busy[-1], index > 0 and plant.chance(0.5)
            busy.append(plant.wire("bool"))
            results.append(
                plant.source("Task", "Result", ready, higher, reset, busy[-1], read=direct)
            )
            if not direct:
                plant.source("Channel", "Result", results[-1], read=True)
        alarm = plant.source("Health", "bool", plant.random.choice(results), reset)
        plant.part("Watchdog", f"{results[0]} != pending", alarm, plant.command("Order"), reset)
        plant.hazard("starved", f"{results[-1]} == late and {busy[-2]}")


def gas(plant: NoisyPlant, size: int) -> None:
    windy = plant.wire("bool")
    fog = plant.source("Weather", "bool", windy)
    count = 2 * max(1, round(size / 7))
    width = min(3, count)
    bays = [plant.wire("Gas") for _ in range(count)]
    for first in range(0, count, 2):
        # Two bays share a pipe, its valve, and three detectors.
        area, order, valve = (
            bays[first : first + 2],
            plant.command("Order"),
            plant.wire("bool", True),
        )
        release = plant.source("Pipe", "bool", valve)
        leaky = plant.random.choice(area)
        for index, bay in enumerate(area, first):
            near = [
                f"{bays[other]} == rich"
                for other in range(max(0, index - width), min(count, index + width + 1))
                if abs(other // width - index // width) + abs(other % width - index % width) == 1
            ]
            plant.part("Bay", release if bay == leaky else "false", " or ".join(near), windy, bay)
        watched = [area[0], area[-1], plant.random.choice(area)]
        votes = [
            plant.source("Detector", "bool", bay, fog, order, read=plant.chance(0.8))
            for bay in watched
        ]
        plant.part("Shutoff", *votes, order, valve)
        plant.hazard("explosive", f"{leaky} == rich and {valve}")


def feeder(plant: NoisyPlant, size: int) -> None:
    gale = plant.source("Weather", "bool")

    def branch(live: str, surge: str, depth: int) -> None:
        forks = (plant.random.randint(1, 2) if size > SMALL else 1) if depth else 0
        beyond = [plant.wire("bool") for _ in range(forks)]
        plant.part("Span", live, gale, " or ".join(beyond) or "false", surge)
        if not forks or plant.chance(0.5):
            plant.source("Meter", "bool", live, gale, read=True)
        for back in beyond:
            fused = depth == 1 or plant.chance(0.3)
            branch(plant.source("Fuse", "bool", live, back) if fused else live, back, depth - 1)
            if size <= SMALL or plant.chance(0.6):
                plant.source("Indicator", "bool", back, live, read=True)
            if fused:
                plant.hazard("burning", f"{back} and {gale}")

    while plant.room(size) > 0 and (size > SMALL or len(plant.parts) == 1):
        surge = plant.wire("bool")
        live = plant.source("Recloser", "bool", surge, plant.command("Order"), read=True)
        branch(live, surge, plant.random.randint(2, 3) if size > SMALL else 1)


def cluster(plant: NoisyPlant, size: int) -> None:
    heavy = plant.source("Traffic", "bool")
    racks: list[str] = []
    while plant.room(size) > 0 and (size > SMALL or not racks):
        while len(racks) < 2 or (size > SMALL and plant.chance(0.4)):
            racks.append(plant.source("Switch", "bool", heavy))
            if len(racks) == 1 or (size > 7 and plant.chance(0.6)):
                plant.source("Ping", "bool", racks[-1], read=True)
        homes, order = plant.random.sample(racks[-4:], 2), plant.command("Order")
        leads = [plant.wire("bool", read=plant.chance(0.7)) for _ in homes]
        current = [plant.wire("bool") for _ in homes]
        heard = [f"({lead} and {home})" for lead, home in zip(leads, homes, strict=True)]
        side = plant.source("Arbiter", "bool", *heard)
        for me, lease in enumerate((side, f"not {side}")):
            beat, granted = f"{heard[1 - me]} and {homes[me]}", f"{lease} and {homes[me]}"
            plant.part("Replica", beat, granted, order, leads[me], current[me], f"first = {1 - me}")
        answers = " or ".join(heard), " or ".join(homes), " and ".join(current)
        plant.source("Balancer", "Reply", *answers, read=True)
        plant.hazard("split", " and ".join(leads))


def batch(plant: NoisyPlant, size: int) -> None:
    impure = plant.source("Lot", "bool")
    while plant.room(size) > 0 and (size > SMALL or len(plant.parts) == 1):
        reactors = plant.random.randint(2, 4) if size > SMALL else 1
        heats = [plant.wire("bool", read=plant.chance(0.6)) for _ in range(reactors)]
        pairs = [f"({a} and {b})" for a, b in itertools.combinations(heats, 2)]
        steam = plant.source("Boiler", "bool", " or ".join(pairs) or "false")
        for heating in heats:
            dosing, emptying = plant.wire("bool"), plant.wire("bool")
            hot = plant.source("Jacket", "bool", heating, steam, emptying)
            shown = plant.source("Thermowell", "bool", hot, read=True)
            plant.part("Recipe", shown, plant.command("Order"), heating, dosing, emptying)
            wrong = plant.source("Doser", "bool", dosing, impure)
            plant.source("Assay", "Grade", wrong, emptying, read=True)
            plant.hazard("runaway", f"{wrong} and {hot}")


def imager(plant: NoisyPlant, size: int) -> None:
    warm, lit = plant.source("Cooler", "bool"), plant.source("Scene", "bool")
    light = plant.wire("bool")
    reset = plant.part("Shutter", lit, plant.command("Order"), light, plant.wire("bool"))
    while plant.room(size) > 0:
        shape = (
            [plant.random.randint(2, 4) for _ in range(2)] if size > SMALL else [1 + (size > 7), 2]
        )
        rows = [plant.source("Row", "bool", reset) for _ in range(shape[0])]
        columns = [plant.source("Column", "bool", warm) for _ in range(shape[1])]
        for biased, noisy in itertools.product(rows, columns):
            plant.source("Pixel", "Level", light, biased, noisy, read=True)
        plant.hazard("blind", " and ".join(f"not {biased}" for biased in rows[:2]))


def water(plant: NoisyPlant, size: int) -> None:
    thirsty = plant.source("Town", "bool")
    depths: list[str] = []
    while plant.room(size) > 0 and (size > SMALL or not depths):
        suction = f"{plant.random.choice(depths[-3:])} != low" if depths else "true"
        depth, runs = plant.wire("Depth"), [plant.wire("bool", plant.chance(0.5)) for _ in range(2)]
        plant.part("Duty", plant.source("Float", "Depth", depth, read=True), *runs)
        flows = [plant.source("Pump", "bool", run, suction, read=plant.chance(0.5)) for run in runs]
        supplied = " or ".join(f"{tower} != low" for tower in [depth, *depths[-1:]])
        streets = [
            plant.source("Street", "bool", thirsty, supplied, read=plant.chance(0.5))
            for _ in range(plant.random.randint(1, 3) if size > SMALL else size - 6)
        ]
        plant.part("Tower", " or ".join(flows), " or ".join(streets), plant.command("Order"), depth)
        plant.hazard("dry", f"{depth} == low and {thirsty}")
        depths.append(depth)


def railway(plant: NoisyPlant, size: int) -> None:
    slippery = plant.source("Autumn", "bool")
    while plant.room(size) > 0 and (size > SMALL or len(plant.parts) == 1):
        blocks = plant.random.randint(3, 7) if size > SMALL else 2
        occupied = [plant.wire("bool") for _ in range(blocks)]
        dropped = [plant.source("Circuit", "bool", o, slippery, read=True) for o in occupied]
        train = plant.source("Timetable", "bool", f"not {dropped[0]}")
        for index, block in enumerate(occupied):
            proceed = "true"
            if index + 1 < blocks:
                ahead, order = dropped[index + 1], plant.command("Order")
                proceed = plant.source("Signal", "bool", ahead, order, read=plant.chance(0.5))
            train = plant.source("Block", "bool", train, proceed, block)
        at = plant.random.randrange(1, blocks)
        guarded = plant.source("Crossing", "bool", f"{dropped[at - 1]} or {dropped[at]}", read=True)
        plant.hazard("unguarded", f"{occupied[at]} and not {guarded}")


def engine(plant: NoisyPlant, size: int) -> None:
    poor = plant.source("Fuel", "bool")
    while plant.room(size) > 0 and (size > SMALL or len(plant.parts) == 1):
        odd, heard = plant.source("Crank", "bool"), []
        for _ in range(2 if size > SMALL else 1):
            count = plant.random.randint(3, 4) if size > SMALL else size - 5
            misfires = [plant.wire("bool") for _ in range(count)]
            drips = [
                plant.source("Cylinder", "bool", f"not {odd}" if index % 2 else odd, poor, misfire)
                for index, misfire in enumerate(misfires)
            ]
            air, adding = " or ".join(misfires), plant.wire("bool", read=plant.chance(0.5))
            mixture = plant.source(
                "Oxygen", "Mixture", air, " or ".join([adding, *drips]), read=True
            )
            plant.part("Trim", mixture, adding)
            heard.append(plant.source("Knock", "bool", air, read=True))
            plant.hazard("afterburn", f"({air}) and {adding}")
        plant.source("Monitor", "bool", " or ".join(heard), plant.command("Order"), read=True)


def wind(plant: NoisyPlant, size: int) -> None:
    speed = plant.wire("Speed")
    westerly = plant.source("Wind", "bool", speed)
    while plant.room(size) > 0 and (size > SMALL or len(plant.parts) == 1):
        grid, order = plant.wire("bool", read=plant.chance(0.3)), plant.command("Order")
        rotors = [
            plant.source("Rotor", "bool", speed, grid, order, read=plant.chance(0.4))
            for _ in range(plant.random.randint(3, 6) if size > SMALL else 2)
        ]
        beside, rated = ["false", *rotors, "false"], []
        for index, turning in enumerate(rotors):
            waked = f"if {westerly} then {beside[index]} else {beside[index + 2]}"
            rated.append(plant.source("Generator", "bool", turning, speed, waked, read=True))
        for _ in range(1 + (size > 7)):
            plant.source("Cups", "Speed", speed, read=True)
        plant.part("Export", " and ".join(rated), grid)
        plant.hazard("overspeed", f"{speed} == stormy and {rotors[0]} and not {grid}")


@dataclass(frozen=True)
class Family:
    """How a family is wired, and the shares of its readings that are wrong and that are missing."""

    wire: Callable[[NoisyPlant, int], None]
    noise: float
    empty: float = 0.0
    # Whether it is kept out of all tuning, to test the filter on plants that are new to it.
    held_out: bool = False


FAMILIES = {
    family.wire.__name__: family
    for family in (
        Family(avionics, 0.001),
        Family(thermal, 0.01),
        Family(conveyor, 0.002),
        Family(services, 0.01),
        Family(hydraulics, 0.005, empty=0.05),
        Family(attitude, 0.02, empty=0.2),
        Family(ring, 0.003),
        Family(battery, 0.02, empty=0.5),
        Family(tasks, 0.002, empty=0.1),
        Family(gas, 0.001),
        Family(feeder, 0.004, empty=0.15),
        Family(cluster, 0.005, empty=0.05),
        Family(batch, 0.01, empty=0.25),
        Family(imager, 0.01, empty=0.1),
        Family(water, 0.01, empty=0.2, held_out=True),
        Family(railway, 0.003, empty=0.05, held_out=True),
        Family(engine, 0.005, empty=0.1, held_out=True),
        Family(wind, 0.01, empty=0.3, held_out=True),
    )
}
# The kinds of plant in ../shared/noisy.
GIVEN = list(FAMILIES)[:4]
HELD_OUT = [name for name, family in FAMILIES.items() if family.held_out]
