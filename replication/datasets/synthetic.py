"""A synthetic stand-in for the paper's humidity data, which may not be passed on.

Stations lie at random on a unit square. Each has a level and a seasonal cycle that vary smoothly over the map, and
daily weather that is correlated in space and time. The constants make one year at 270 stations resemble china-cswd
in its mean and its SVD floors.
"""

import numpy as np

from replication.datasets.dataset import Dataset
from replication.datasets.readers.weather import DAYS

MEAN, LEVEL, SEASON, WEATHER, LOCAL = 65.5, 10.2, 5.2, 10.6, 7.3  # These are in percent of humidity.
CLIMATE_RANGE, WEATHER_RANGE = 0.35, 0.14  # These distances of correlation are shares of the map's side.
PERSISTENCE = 0.55  # This is the correlation of the weather from one day to the next.


def simulate(stations: int, years: int, seed: int) -> np.ndarray:
    """Daily relative humidity, of shape (years, 365, stations)."""
    rng = np.random.default_rng(seed)
    places = rng.random((stations, 2))
    distance = np.linalg.norm(places[:, None] - places, axis=2)

    def fields(count: int, reach: float) -> np.ndarray:
        return rng.standard_normal((count, stations)) @ np.linalg.cholesky(np.exp(-distance / reach)).T

    climate = fields(5, CLIMATE_RANGE)
    climate = (climate - climate.mean(axis=1, keepdims=True)) / climate.std(axis=1, keepdims=True)
    angle = 2 * np.pi * np.arange(365) / 365
    cycles = np.stack([np.cos(angle), np.sin(angle), np.cos(2 * angle) / 2, np.sin(2 * angle) / 2], axis=1)
    weather = WEATHER * fields(365 * years, WEATHER_RANGE) + LOCAL * rng.standard_normal((365 * years, stations))
    for day in range(1, len(weather)):
        weather[day] = PERSISTENCE * weather[day - 1] + np.sqrt(1 - PERSISTENCE**2) * weather[day]
    normal = MEAN + LEVEL * climate[0] + SEASON * cycles @ climate[1:]
    return np.clip(normal + weather.reshape(years, 365, stations), 3, 100)


def humidity() -> Dataset:
    # Rounded, so that the last digits of a BLAS do not change the data's hash.
    matrix = simulate(stations=661, years=10, seed=2004).mean(axis=0).round(2)
    labels = tuple(f"synthetic-{number:03}" for number in range(1, 662))
    return Dataset("humidity-synthetic", matrix, DAYS, labels, "simulated by this project", synthetic=True)
