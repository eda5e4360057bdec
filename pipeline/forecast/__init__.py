"""From the measured points of a learning curve to the data that a target score needs."""

from pipeline.forecast.logfit import LogFit
from pipeline.forecast.points import Points, parse_target
from pipeline.forecast.result import Forecast, Interval, make_forecast
from pipeline.forecast.words import headline, statements

__all__ = ["Forecast", "Interval", "LogFit", "Points", "headline", "make_forecast", "parse_target", "statements"]
