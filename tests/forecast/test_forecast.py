import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import StreamtagError
from pipeline.forecast import Points, headline, make_forecast, parse_target, statements
from pipeline.forecast.curves import Beliefs, fit_curves

SIZES = [50, 100, 200, 400, 800]


def exact(formula, sizes=SIZES, digits=12, **about):
    return Points(sizes, [round(formula(n), digits) for n in sizes], **about)


def bounded(n):
    return 0.9 - 2 * n**-0.4


@pytest.mark.parametrize("target", [85, "85", "85%", " 85 % ", 0.85, "0.85", "0,85"])
def test_targets_mean_the_same(target):
    assert parse_target(target) == 0.85


@pytest.mark.parametrize("target", ["", "high", "nan", "inf", 0, -3, 101, True])
def test_impossible_targets_are_refused(target):
    with pytest.raises(StreamtagError, match="a target is"):
        parse_target(target)


def test_log_fit_agrees_with_numpy():
    points = exact(bounded)
    line = make_forecast(points, 85).log_fit
    assert (line.slope, line.intercept) == pytest.approx(np.polyfit(np.log(SIZES), points.scores, 1))
    assert line.needed(0.85) == 1607


@pytest.mark.parametrize(("sizes", "digits"), [(SIZES, 12), (SIZES, 4), (SIZES[1:], 12), ([200, 400, 600, 800], 12)])
def test_an_exact_curve_with_a_ceiling_is_recovered(sizes, digits):
    points = exact(bounded, sizes, digits)
    needed = make_forecast(points, 85).needed
    assert needed.estimate == pytest.approx(10_119, rel=0.15)
    assert needed.low < 10_119 < needed.high
    beyond = make_forecast(points, 95)
    assert beyond.needed.estimate is None
    assert "out of reach with this model" in headline(beyond)


@given(st.floats(0.6, 1), st.floats(0.05, 0.12), st.floats(0.15, 0.55))
def test_any_exact_power_law_is_recovered(ceiling, gap, exponent):
    def formula(n):
        return ceiling - gap * (n / 800) ** -exponent

    forecast = make_forecast(exact(formula), formula(5000), at=5000)
    assert forecast.score_at.estimate == pytest.approx(formula(5000), abs=0.001)
    assert forecast.needed.estimate == pytest.approx(5000, rel=0.1)


def test_intervals_hold_noisy_curves_about_four_times_in_five():
    rng, held = np.random.default_rng(0), []
    sizes = np.array([*SIZES, 3200])
    for _ in range(200):
        truth = 1 - rng.uniform(0.1, 0.35) * (sizes / 800) ** -rng.uniform(0.1, 0.4)
        truth[5] += (truth[5] - truth[4]) * rng.normal(0, 0.2)  # real curves leave their formula
        scores = (truth + 0.007 * np.sqrt(800 / sizes) * rng.standard_normal(6)).clip(0, 1)
        _, low, high = make_forecast(Points(SIZES, scores[:5]), at=3200).score_at
        held.append(low <= scores[5] <= high)
    assert 0.7 <= np.mean(held) <= 0.93


def test_each_curve_meets_the_target_at_the_size_that_it_names():
    curves = fit_curves(Points(SIZES, [0.4, 0.52, 0.58, 0.66, 0.7]).means, 0.01, Beliefs())
    for target in 0.6, 0.75:
        sizes = curves.sizes_for(target)
        for i in np.flatnonzero(np.isfinite(sizes))[::200]:
            assert curves.scores_at(sizes[i])[i] == pytest.approx(target, abs=0.003)


def test_among_the_measured_sizes_the_forecast_follows_a_curve_that_no_formula_fits():
    sizes, scores = [25, *SIZES, 1600], [0.02, 0.03, 0.07, 0.14, 0.22, 0.3, 0.37]
    assert make_forecast(Points(sizes, scores)).band(sizes).estimate == pytest.approx(scores, abs=0.02)


def test_intervals_widen_with_reach_and_with_test_noise():
    def width(at, test_error):
        _, low, high = make_forecast(exact(bounded, digits=2, test_error=test_error), at=at).score_at
        return high - low

    assert width(800, 0) < width(1600, 0) < width(6400, 0)
    assert width(800, 0.02) > 2 * 1.28 * 0.02


def test_a_target_near_the_ceiling_has_an_open_upper_bound():
    forecast = make_forecast(exact(bounded, test_error=0.03), 87)
    assert forecast.needed.estimate > 800
    assert forecast.needed.high is None
    assert "no upper bound" in headline(forecast)


def test_a_plateau_is_not_promised_a_rise():
    forecast = make_forecast(Points([*SIZES, 1600], [0.5, 0.7, 0.78, 0.8, 0.801, 0.8]), 90)
    assert (forecast.status, forecast.needed.estimate) == ("flat", None)
    assert forecast.score_at.high < 0.805


@pytest.mark.parametrize(
    ("scores", "status", "words"),
    [
        ([0.7] * 5, "flat", "flat"),
        ([0.7, 0.71, 0.69, 0.705, 0.7], "flat", "flat"),
        ([0, 0, 0, 0], "flat", "flat"),
        ([0.7, 0.68, 0.65, 0.6], "falling", "falling"),
        ([0.3, 0.5, 0.7, 0.68, 0.62], "falling", "falling"),
        ([0.5, 0.6], "too-few-points", "Too few points"),
        ([0.5], "too-few-points", "Too few points"),
    ],
)
def test_curves_with_no_answer_say_why(scores, status, words):
    forecast = make_forecast(Points(SIZES[: len(scores)], scores), 85)
    assert (forecast.status, forecast.needed) == (status, (None, None, None))
    assert words in headline(forecast)


def test_a_target_already_met_costs_nothing():
    forecast = make_forecast(exact(bounded), 70, batch_size=100, cost_per_sentence=2)
    assert "already met" in headline(forecast)
    assert forecast.needed.estimate == pytest.approx(10**2.5, rel=0.02)
    assert forecast.further_batches.estimate == forecast.cost.estimate == 0


def test_the_budget_counts_from_the_sentences_in_hand():
    points = exact(bounded, labelled=1000, tokens_per_sentence=20, retrain_rate=0.001, update_rate=0.002)
    forecast = make_forecast(points, 85, batch_size=500, cost_per_sentence=0.5)
    needed = forecast.needed.estimate
    assert forecast.tokens_needed.estimate == 20 * needed
    assert forecast.further_batches.estimate == 19
    assert forecast.cost.estimate == (needed - 1000) / 2
    assert forecast.doubling_gain.estimate == pytest.approx(bounded(2000) - bounded(1000), abs=0.001)
    assert (forecast.retrain_seconds, forecast.update_seconds) == pytest.approx((needed / 1000, 1))
    assert forecast.reach == needed / 800


def test_types_that_are_behind_and_rising_come_first():
    types = {
        "ahead": exact(bounded, support=50),
        "stuck": Points(SIZES, [0.2] * 5, support=50),
        "behind": exact(lambda n: bounded(n) - 0.2, support=50),
        "rare": exact(lambda n: bounded(n) - 0.4, support=2),
    }
    outlooks = make_forecast(exact(bounded, by_type=types)).types
    assert [(kind.name, kind.rising) for kind in outlooks] == [("behind", True), ("ahead", True), ("stuck", False)]


def test_the_self_check_does_not_see_the_points_that_it_predicts():
    sizes = [*SIZES, 1600, 3200]
    last = make_forecast(Points(sizes, [*map(bounded, sizes[:-1]), 0.99])).checks[-1]
    assert (last.known, last.sentences, last.measured) == (800, 3200, 0.99)
    assert last.predicted.estimate == pytest.approx(bounded(3200), abs=0.001)
    assert make_forecast(exact(bounded, SIZES[:4])).checks == []


def test_a_long_curve_is_averaged_into_bands():
    points = exact(bounded, range(50, 20_001))
    assert points.largest == 20_000
    assert make_forecast(points, at=80_000).score_at.estimate == pytest.approx(bounded(80_000), abs=0.003)


@pytest.mark.filterwarnings("error")
@given(
    st.lists(st.tuples(st.integers(1, 10**9), st.floats(0, 1)), min_size=1, max_size=12),
    st.floats(0.01, 1),
    st.booleans(),
)
def test_any_points_give_ordered_intervals_words_and_json(pairs, target, rising):
    sizes, scores = map(sorted if rising else list, zip(*pairs, strict=True))
    forecast = make_forecast(Points(sizes, scores, tokens_per_sentence=9), target, batch_size=7, cost_per_sentence=1)
    for interval in forecast.needed, forecast.score_at:
        estimate, low, high = (np.inf if value is None else value for value in interval)
        assert 0 <= low <= estimate <= high
    assert (forecast.score_at.high or 0) <= 1
    assert statements(forecast)
    assert json.dumps(forecast.to_json(), allow_nan=False)


def test_the_sentences_still_to_label_follow_the_headline_that_they_refer_to():
    points = Points([100, 200, 400, 800], [0.5, 0.6, 0.68, 0.74], basis="shuffled")
    assert statements(make_forecast(points, 0.78))[1].startswith("That is")


def test_the_advantage_of_chosen_sentences_fades():
    """After the first 100, each sentence teaches as much as two random ones."""
    sizes = [25, *SIZES]
    scores = [bounded(max(n, 2 * n - 100)) for n in sizes]
    forecast = make_forecast(Points(sizes, scores, chosen_after=100), bounded(8_000), at=8_000)
    assert forecast.band(800).estimate == pytest.approx(scores[-1], abs=0.001)
    assert forecast.score_at.estimate == pytest.approx(bounded(8_000), abs=0.001)
    assert forecast.needed.estimate == pytest.approx(8_000, rel=0.05)
    assert make_forecast(Points(sizes, scores), at=8_000).score_at.estimate > bounded(8_000) + 0.005
