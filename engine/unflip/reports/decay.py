"""How fast an error falls with n, in a sentence: by its law, or else just as was measured."""

import math

import numpy as np

from unflip.analysis.measures import ERRORS, FAILURE_RATE, measure_named
from unflip.reports.curves import Curve, is_measured
from unflip.results.rows import Result, format_log10
from unflip.theory.genie import log_genie_error
from unflip.theory.law import log_law

_DECAYING_BELOW = -2  # log10. Above it, an error has not settled into its decay
_FAR = (5e6, 5e7, 5e8)  # sizes at which the law shows its form
_LARGEST_GENIE = 10**6


def law_form(curve: Curve) -> str:
    """Such as exp(-0.0713·n), or '' if there is no law or it has no such form."""
    sizes, logs = zip(*map(curve.law_at, _FAR), strict=True)
    if None in logs:
        return ""
    rates = -np.array(logs) / sizes
    if np.ptp(rates) < 0.01 * rates[-1]:
        return f"exp(-{rates[-1]:#.3g}·n)"
    slopes = np.diff(rates) / np.diff(np.log(sizes))
    return f"n^(-{slopes[-1]:.2g}·n)" if np.ptp(slopes) < 0.03 * slopes[-1] else ""


def _genie_share(row: Result) -> str:
    """With random partitions, the genie's exponent is that of the two smallest classes."""
    setting = row.cell.setting
    if not setting or setting.power or not setting.complete or setting.n > _LARGEST_GENIE:
        return ""
    small = [setting.min_class_size] * min(setting.max_classes - 1, 2)
    sizes = setting.fixed_sizes if setting.shares else np.array([*small, setting.n - sum(small)])
    genie = log_genie_error(sizes, setting.noise) / math.log(10)
    if not is_measured(row, ERRORS[0]) or not -math.inf < genie < 0:
        return ""
    return f" There it has {row.log10(ERRORS[0])[0] / genie:.0%} of the genie's exponent."


def _by_law(curve: Curve, row: Result, law: float) -> str:
    form, measured = law_form(curve), row.log10(FAILURE_RATE)[0]
    return (
        f"By the law, the errors fall like {form}. " * bool(form)
        + f"At {curve.where(row)} the law gives a failure rate of {format_log10(law)}, and the "
        + f"measured exponent is {abs(measured / law - 1):.1%} from that."
        + _genie_share(row)
    )


def decay(curve: Curve) -> str:
    """Of the first error that is measured far enough down."""
    for error in (FAILURE_RATE, ERRORS[0]) if curve.x == "n" else ():
        rows = [row for row in curve.best_rows(error) if is_measured(row, error)]
        if not (rows := [row for row in rows if row.log10(error)[0] < _DECAYING_BELOW]):
            continue
        last = rows[-1]
        if error == FAILURE_RATE and (law := log_law(last.cell.known_method, last.cell.setting)):
            return _by_law(curve, last, law / math.log(10))
        if len(rows) > 1 and last.log10(error)[2] < rows[-2].log10(error)[1]:
            fall = rows[-2].log10(error)[0] - last.log10(error)[0]
            return (
                f"From {curve.where(rows[-2])} to {curve.where(last)} the "
                f"{measure_named(error).title} fell by {fall:.2g} powers of ten."
            )
    form = law_form(curve) if curve.x == "n" and len(curve.rows) > 1 else ""
    return f"By the law, the errors fall like {form}." * bool(form)
