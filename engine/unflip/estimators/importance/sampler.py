"""Drawing and weighing instances from one mode.

Each flip past the least that fails costs a large factor, so under a fixed tilt few draws would
carry weight. So the heavy star's count is drawn last: the least count that fails is sought on the
instance itself, and most draws come from the true law above it.
"""

import math
from typing import NamedTuple

import numpy as np

from unflip.arrays import Array
from unflip.estimators.importance.credit import Credit, log_claims, log_own_claim
from unflip.estimators.importance.judges import Judge, measure, probe
from unflip.estimators.importance.stars import count_flips, open_stars, write_stars
from unflip.estimators.importance.tilts import (
    Modes,
    count_classes,
    draw_classes,
    draw_patterns,
    draw_stars,
    log_pattern_ratio,
)
from unflip.jit.compiling import inline, kernel, subroutine, unsigned
from unflip.jit.intrinsics import stack_words
from unflip.jit.streams import STARS, Stream, draw_unit, open_stream, shuffle
from unflip.models.planted.draws import Draw, draw_instance, draw_relation
from unflip.theory.bound import log_binomial, log_binomial_tail

PLAIN = -1  # in place of a mode
_ABOVE_LEAST = 0.8  # the other draws follow the mode's tilt, and cover every count


class Truth(NamedTuple):
    """The model's own law, in a mode's terms."""

    chances: Array  # [group, pattern]
    rates: Array  # [star, group]
    harmful: Array  # [star, group]: 1 if a flip misleads, and 0 if the lack of one does


class Scratch(NamedTuple):
    stars: Array
    patterns: Array
    on_line: Array  # the items that only the heavy star may flip, in random order
    credit: Credit


class Samples(NamedTuple):
    """Each array has a row for each sample."""

    log_weights: Array  # -inf where the method did not fail
    errors: Array
    counts: Array  # [group, pattern]
    shapes: Array  # the number of classes, and the sizes of HOME and AWAY
    least: Array  # the heavy count from which the method fails


def empty_samples(count: int, patterns: int) -> Samples:
    counts, shapes = np.zeros((count, 4, patterns), np.int64), np.zeros((count, 3), np.int64)
    return Samples(
        np.full(count, -np.inf), np.zeros((count, 3)), counts, shapes, np.zeros(count, np.int64)
    )


@subroutine
def _set_count(
    draw: Draw, work: Scratch, kept: int, listed: int, role: int, harmful: int, count: int
) -> None:
    for index in range(listed):
        work.patterns[unsigned(work.on_line[index])] = ((index < count) == harmful) << role
    write_stars(draw, kept, work.stars, work.patterns)


@inline
def _draw_count(
    stream: Stream, listed: int, least: int, rate: float, tilted: float
) -> tuple[int, float]:
    """A heavy count, and the log of its true chance over its chance here."""
    above, count = _ABOVE_LEAST if least <= listed else 0.0, 0
    log_tail = log_binomial_tail(listed, rate, least) if above else 0.0
    if draw_unit(stream) <= above:
        count, left = least, draw_unit(stream)
        while (
            count < listed
            and (left := left - math.exp(log_binomial(listed, rate, count) - log_tail)) > 1e-12
        ):
            count += 1
    else:
        for _ in range(listed):
            count += draw_unit(stream) <= tilted
    true = log_binomial(listed, rate, count)
    chance = (1 - above) * math.exp(log_binomial(listed, tilted, count))
    chance += above * math.exp(true - log_tail) if count >= least else 0.0
    return count, true - math.log(chance)


@inline
def _draw_tilted(
    draw: Draw,
    judge: Judge,
    truth: Truth,
    modes: Modes,
    mode: int,
    work: Scratch,
    number: int,
    out: Samples,
    row: int,
) -> tuple[int, int, float]:
    """Returns HOME, AWAY, and the log of the stars' pairs' true chance over their chance here."""
    stream = open_stream(stack_words(4), draw.noise.key, number, STARS)
    home, away = draw_classes(stream, draw.partitions, modes.shapes[mode], draw.labels, draw.sizes)
    draw_relation(draw, number)
    draw_stars(stream, draw.labels, home, away, work.stars)
    chances, line, counts = modes.chances[mode], modes.lines[mode], out.counts[row]
    listed = draw_patterns(
        stream,
        chances,
        line,
        draw.labels,
        home,
        away,
        work.stars,
        work.patterns,
        counts,
        work.on_line,
    )
    shuffle(stream, work.on_line, listed)
    kept, role, group = open_stars(draw, work.stars), line[0], line[1]
    harmful = truth.harmful[role, group]
    bad, good = harmful << role, (1 - harmful) << role
    rate = truth.chances[group, bad] / (truth.chances[group, bad] + truth.chances[group, good])
    # Step out from the guess until the least count that fails is between two probes, then bisect.
    floor = max(int(listed * rate - 4 * math.sqrt(listed * rate * (1 - rate))), 0)
    safe, least, count, step = floor - 1, listed + 1, line[2], line[3]
    while least - safe > 1:
        count = min(max(count, safe + 1), least - 1)
        _set_count(draw, work, kept, listed, role, harmful, count)
        if probe(judge, work.stars[0], number):
            least, count = count, max(count - step, (safe + count) // 2)
        else:
            safe, count = count, min(count + step, (least + count + 1) // 2)
        step *= 2
    either = chances[group, bad] + chances[group, good]
    count, log_weight = _draw_count(stream, listed, least, rate, chances[group, bad] / either)
    _set_count(draw, work, kept, listed, role, harmful, count)
    counts[group, bad] = counts[group, good] = 0
    log_weight += listed * math.log(
        (truth.chances[group, bad] + truth.chances[group, good]) / either
    )
    log_weight += log_pattern_ratio(truth.chances, chances, counts)
    counts[group, bad], counts[group, good], out.least[row] = count, listed - count, least
    return home, away, log_weight


@kernel
def draw_samples(
    draw: Draw,
    judge: Judge,
    truth: Truth,
    modes: Modes,
    log_plain: float,
    mode: int,
    work: Scratch,
    first: int,
    out: Samples,
    span: tuple[int, int],
) -> None:
    """Fill in these rows of `out`, as samples first + row. `log_plain` is the plain law's share."""
    sizes, stars = draw.sizes, work.stars
    for row in range(*span):
        home, away, log_weight, x = 0, 0, 0.0, -1
        if mode == PLAIN:
            draw_instance(draw, first + row)
        else:
            home, away, log_weight = _draw_tilted(
                draw, judge, truth, modes, mode, work, first + row, out, row
            )
            out.shapes[row, 0], out.shapes[row, 1], out.shapes[row, 2] = (
                count_classes(sizes),
                sizes[home],
                sizes[away],
            )
            x = stars[0]
        if measure(judge, x, draw.noise.key, first + row, out.errors[row]):
            count_flips(draw, work.credit.flips)
            log_weight -= log_claims(
                work.credit,
                modes,
                log_plain,
                stars.size,
                draw.partitions,
                draw.labels,
                sizes,
                judge.eligible,
            )
            if mode != PLAIN:
                log_weight += log_own_claim(
                    work.credit,
                    modes,
                    mode,
                    truth.chances,
                    out.counts[row],
                    stars,
                    draw.partitions,
                    sizes,
                    home,
                    away,
                )
            out.log_weights[row] = log_weight
