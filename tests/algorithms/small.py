"""Small algorithms, made on the spot."""

import shmcons


def algorithm(body, **members):
    """It has the registers X[0] to X[3] and atomics, and each process is `body(port, seat)`."""

    def lay_out(self, procs, layout):
        layout.add("X", 4)

    def process(self, port, seat):
        return body(port, seat)

    own = {"__init__": lay_out, "process": process, "atomics": True, "__module__": __name__}
    return type("Mine", (shmcons.Algorithm,), own | members)


def report_of(driver, protocol, **options):
    """The report of a run, whether or not it has held."""
    try:
        return driver(protocol=protocol, **{"procs": 2, **options})
    except shmcons.Error as error:
        if error.report is None:
            raise
        return error.report


def line_of(function, offset):
    return f"line {function.__code__.co_firstlineno + offset}"
