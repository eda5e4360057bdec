"""A forecast in plain words. Scores are given in points, out of 100."""

from collections.abc import Callable

from pipeline.corpus.grouping import FEWEST_TO_RESAMPLE
from pipeline.forecast.points import Basis
from pipeline.forecast.result import HORIZON, Forecast, Interval
from pipeline.forecast.savings import Saving
from pipeline.forecast.trend import FEWEST_SIZES
from pipeline.scoring.wording import points, seconds

# The backtest looks four times as far as the data. Much beyond that, the intervals are themselves a guess.
FAR = 8
TYPES_NAMED = 3


def headline(forecast: Forecast) -> str:
    """Return the answer to "how much data does the target need?"."""
    curve = forecast.points
    needed = forecast.needed
    now = f"{points(curve.means.scores[-1])} at {curve.largest:,} sentences"
    goal = f"{curve.metric} of {100 * (forecast.target or 0):g}"
    match forecast.status:
        case "met":
            return f"The target {goal} is already met: the curve stands at {now}."
        case "too-few-points":
            return (
                f"Too few points to forecast: a curve needs scores at {FEWEST_SIZES} sizes or more, "
                f"and this has {len(curve.means.sizes)}."
            )
        case "flat":
            return (
                f"The curve is flat: it stands at {now} with no clear rise, "
                "so nothing suggests that more of the same data will help."
            )
        case "falling":
            return (
                f"The curve is falling, to {now}, so no amount of data can be forecast to help. "
                "Check whether the later sentences are labelled differently."
            )
        case "no-target":
            return f"The {curve.metric} stands at {now}, and is rising."
        case "out-of-reach":
            hope = f" If it can be reached, expect to need over {roughly(needed.low)}." if needed.low else ""
            best = forecast.band(HORIZON * curve.largest).estimate
            limit = "with this model" if curve.own_score is None else "on this test set"
            return (
                f"The target {goal} is out of reach {limit}: the curve stands at {now}, "
                f"and {HORIZON:,} times as many would give about {points(best)}.{hope}"
            )
    bounds = ends(needed) if needed.high else f"{ends(needed)}, with no upper bound"
    return f"The target {goal} needs about {roughly(needed.estimate)} sentences in all (80% interval: {bounds})."


def labels_saved(forecast: Forecast) -> str | None:
    """Say what word vectors or a teacher are worth in labels: at the first size, at the last, and for the target."""
    if forecast.plain is None or not forecast.savings:
        return None
    name = forecast.points.plain_name
    words = [_saving(saving, name) for saving in dict.fromkeys([forecast.savings[0], forecast.savings[-1]])]
    ours, theirs = forecast.needed.estimate, forecast.plain.needed.estimate
    if ours and theirs:
        needs = f"it needs about {roughly(ours)} sentences, and {name} about {roughly(theirs)}"
        words.append(f"To reach the target score {needs}.")
    return " ".join(words)


def _saving(saving: Saving, plain_name: str) -> str:
    sentences, score, needed, basis = saving
    reached = f"With {sentences:,} labelled sentences it scores {points(score)}"
    if needed is None:
        return f"{reached}, which {plain_name} is not seen to reach."
    if basis == "at most" or needed <= sentences:
        return f"{reached}, which {plain_name} reaches with no more."
    takes = "should take" if basis == "forecast" else "takes"
    return f"{reached}, which {takes} {plain_name} about {roughly(needed)}: a saving of {1 - sentences / needed:.0%}."


def statements(forecast: Forecast) -> list[str]:
    """Return the headline, then everything else that the forecast can say."""
    answers = headline, _further, _cost, caution, labels_saved, _score_at, _doubling
    background = _basis, _chosen, _reach, _log_fit, _types, _times, _self_check
    return [text for part in (*answers, *background) if (text := part(forecast))]


def caution(forecast: Forecast) -> str | None:
    curve = forecast.points
    if curve.own_score is not None:
        return (
            f"The test set scores {points(curve.means.scores[-1])}, far below the {points(curve.own_score)} of a "
            "held-out part of the corpus itself. It may differ from the corpus in domain or in labelling, "
            "and then data like the test set would help more than more of the same."
        )
    is_of_corpus = curve.labelled is not None
    return split_caution(curve.basis, "with --test" if is_of_corpus else "as “test”, under “data”, in the experiment")


def split_caution(basis: Basis | None, how_to_give_test: str) -> str | None:
    """Say so if figures measured on this `basis` may not hold on new documents."""
    good_for = (
        "The figures are good for comparing taggers, and for more sentences of the same documents. "
        "On new documents they may be several points too high."
    )
    if basis == "shuffled":
        return (
            f"The sentences seem to be shuffled, so no document could be held out cleanly. {good_for} "
            f"For those, give a test set of other documents {how_to_give_test}."
        )
    if basis == "sentences":
        return f"The split is by sentence, so one document's names fall on both sides. {good_for}"
    return None


def roughly(count: float) -> str:
    """Return a count with no more digits than a forecast can stand behind.

    >>> roughly(7), roughly(846), roughly(1607), roughly(10_119), roughly(74_321)
    ('7', '850', '1,610', '10,100', '74,000')
    """
    digits = str(round(count))
    return f"{round(round(count), (3 if digits[0] in '12' else 2) - len(digits)):,}"


def ends(interval: Interval, write: Callable[[float], str] = roughly) -> str:
    if interval.high is None:
        return f"{write(interval.low)} or more"
    return f"{write(interval.low)} to {write(interval.high)}"


def about(interval: Interval, write: Callable[[float], str] = roughly) -> str:
    return f"{write(interval.estimate)} ({ends(interval, write)})"


def _further(forecast: Forecast) -> str | None:
    if forecast.status != "reachable":
        return None
    have = forecast.points.have
    if not forecast.further.estimate:
        return f"The {have:,} that you have should be enough, once a tagger learns them all."
    needed = forecast.needed.estimate
    is_lost_in_rounding = have < needed / 100 or roughly(forecast.further.estimate) == roughly(needed)
    if is_lost_in_rounding:
        text = f"Beside the {have:,} that you have, that is nearly all still to be labelled"
    else:
        text = f"That is {about(forecast.further)} more than the {have:,} that you have"
    if forecast.batch_size:
        batches = about(forecast.further_batches, "{:,}".format)
        noun = "batch" if forecast.further_batches.estimate == 1 else "batches"
        text += f", or {batches} further {noun} of {forecast.batch_size:,}"
    if forecast.tokens_needed.estimate:
        text += f". In all, it is {about(forecast.tokens_needed)} tokens"
    return text + "."


def _cost(forecast: Forecast) -> str | None:
    if forecast.cost_per_sentence is None or not forecast.further.estimate:
        return None
    return f"At {forecast.cost_per_sentence:,.10g} a sentence, they would cost {about(forecast.cost, _money)}."


def _money(amount: float) -> str:
    return roughly(amount) if amount >= 100 else f"{amount:.2f}"


def _score_at(forecast: Forecast) -> str | None:
    if forecast.trend != "rising":
        return None
    score = forecast.score_at
    return (
        f"At {forecast.at:,} sentences, the {forecast.points.metric} should be "
        f"{points(score.estimate)} (80% interval: {ends(score, points)})."
    )


def _doubling(forecast: Forecast) -> str | None:
    if forecast.trend != "rising":
        return None
    have, gain, price = forecast.points.have, forecast.doubling_gain, forecast.cost_per_sentence
    cost = "" if price is None else f", for a cost of {_money(have * price)}"
    return (
        f"The next doubling, from {have:,} to {2 * have:,} sentences, buys "
        f"{points(gain.estimate)} points ({ends(gain, points)}){cost}."
    )


def _basis(forecast: Forecast) -> str | None:
    match forecast.points.basis:
        case "documents":
            tested_on, units = "whole documents that were held out", "documents"
        case "stretches":
            tested_on, units = "long stretches that were held out, as too few documents are marked", "them"
        case "test":
            tested_on = "your test set"
            units = f"its documents, or between stretches of it if it marks fewer than {FEWEST_TO_RESAMPLE}"
        case _:
            return None
    return f"The scores are on {tested_on}. The intervals include the variation between {units}."


def _chosen(forecast: Forecast) -> str | None:
    if forecast.points.chosen_after is None:
        return None
    which = "Some batches" if forecast.points.later_random else "The later sentences"
    return (
        f"{which} are taken to have been chosen by `suggest`, so they were learnt in their order and "
        "never scored on. The forecast expects their advantage to fade; choosing on from a large pool may do better."
    )


def _reach(forecast: Forecast) -> str | None:
    if forecast.trend != "rising" or forecast.reach <= 1:
        return None
    sizes = forecast.points.means.sizes
    text = (
        f"The forecast reaches {forecast.reach:,.1f} times as far as the data: "
        f"{len(sizes)} sizes, from {sizes[0]:,.0f} to {sizes[-1]:,.0f} sentences."
    )
    return f"{text} That is a long way, so buy in stages and forecast again." if forecast.reach > FAR else text


def _log_fit(forecast: Forecast) -> str | None:
    if (line := forecast.log_fit) is None:
        return None
    score = float(line.score_at(forecast.at))
    says = f"{'' if 0 <= score <= 1 else 'an impossible '}{points(score)} at {forecast.at:,} sentences"
    if forecast.target is not None and forecast.status != "met":
        needed = line.needed(forecast.target)
        says += f" and meets the target at {needed:,}" if needed else " and never rises to the target"
    caveat = " It has no ceiling, so it tends to be too hopeful." if forecast.trend == "rising" else ""
    return f"For comparison, the log fit, {line.formula('sentences')}, gives {says}.{caveat}"


def _types(forecast: Forecast) -> str | None:
    named = [
        f"{kind.name} ({points(kind.score)}, +{points(kind.doubling_gain.estimate)} by doubling)"
        for kind in forecast.types[:TYPES_NAMED]
        if kind.rising
    ]
    return f"Furthest behind and still rising: {', '.join(named)}." if named else None


def _times(forecast: Forecast) -> str | None:
    times = []
    if forecast.retrain_seconds:
        times.append(f"retraining would take about {seconds(forecast.retrain_seconds)}")
    if forecast.update_seconds:
        times.append(f"an update with {forecast.batch_size:,} more would take about {seconds(forecast.update_seconds)}")
    return f"At {roughly(forecast.planned)} sentences, {', and '.join(times)}." if times else None


def _self_check(forecast: Forecast) -> str | None:
    if not forecast.checks:
        return None
    last = forecast.checks[-1]
    return (
        f"As a check, the points up to {last.known:,} sentences predict {about(last.predicted, points)} "
        f"at {last.sentences:,}, and their log fit {points(last.log_fit)}; "
        f"{points(last.measured)} was measured."
    )
