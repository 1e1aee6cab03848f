import pytest
from hypothesis import given
from hypothesis import strategies as st

import shmcons
from shmcons.protocols.binary.constants import NAMES, Constants


@given(st.integers(1, 4096))
def test_resolved_constants_resolve_to_themselves(procs):
    resolved = Constants().resolve(procs)
    assert Constants(**resolved).resolve(procs) == resolved


@pytest.mark.parametrize("name", NAMES)
def test_any_one_constant_at_its_least_is_still_safe(name):
    for least in 0, 1, 2:
        try:
            constants = Constants(**{name: least})
        except ValueError:
            continue
        report = shmcons.simulate([0, 1, 1], seed=least, constants=constants, trace=False)
        assert report.constants[name] == least
        assert report.decisions in ([0] * 3, [1] * 3)
        return
    pytest.fail("no small value was accepted")


@pytest.mark.parametrize(
    ("overrides", "error", "cause"),
    [
        ({"coins": 0}, ValueError, "coins"),
        ({"budget": -1}, ValueError, "budget"),
        ({"coins": 1.5}, TypeError, "coins"),
        ({"coin": 3}, TypeError, "coin"),
        ({"clock_zeros": 99}, ValueError, "below clock_sample"),
        ({"coins": 1 << 24}, ValueError, "the limit is 16,777,216"),
    ],
)
def test_a_bad_constant_is_refused_by_name(overrides, error, cause):
    with pytest.raises(error, match=cause):
        shmcons.simulate(constants=Constants(**overrides))
