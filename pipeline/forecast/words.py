"""A forecast in plain words."""

from pipeline.forecast.result import Forecast


def headline(forecast: Forecast) -> str:
    if forecast.needed.estimate is None:
        return f"No answer: {forecast.status}."
    return f"The target needs about {forecast.needed.estimate:,} sentences."


def statements(forecast: Forecast) -> list[str]:
    return [headline(forecast)]
