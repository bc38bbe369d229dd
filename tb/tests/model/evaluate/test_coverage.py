import pytest
from scipy.stats import binomtest

from lanner_model.evaluate.coverage import check_supported, coverage_interval
from lanner_spec.errors import InputError


@pytest.mark.parametrize(("coverage", "needed"), [(0.8, 4), (0.9, 9), (0.95, 19), (0.999, 999)])
def test_the_refusal_names_the_least_count_and_a_coverage_that_works(coverage, needed):
    check_supported(coverage, needed, "data")
    with pytest.raises(InputError, match=f"needs {needed} positive") as refusal:
        check_supported(coverage, needed - 1, "data")
    check_supported(float(str(refusal.value).split()[-3]), needed - 1, "data")


def test_no_count_promises_every_frame():
    with pytest.raises(InputError, match="infinitely many"):
        check_supported(1.0, 5000, "data")


@pytest.mark.parametrize(("caught", "positives"), [(0, 6), (6, 6), (33, 37)])
def test_the_interval_is_scipys(caught, positives):
    wanted = binomtest(caught, positives).proportion_ci()
    assert coverage_interval(caught, positives) == pytest.approx(tuple(wanted))
