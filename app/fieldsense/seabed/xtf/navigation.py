"""Where the sonar was at each ping, and which way it pointed."""

import math
from typing import NamedTuple

import numpy as np
from rasterio.crs import CRS
from scipy import ndimage
from scipy.interpolate import BSpline, make_smoothing_spline

from fieldsense.arrays import Booleans, Floats
from fieldsense.media.raster.position import WGS_84, transformed
from fieldsense.seabed.xtf.reading import Line
from fieldsense.seabed.xtf.records import Records

_FEWEST_FIXES = 5
_SHORTEST_TRACK_M = 2
_FARTHEST_FIX_M = 200_000
_DEGREE_M = 111_000
_USUAL_PING_S = 0.1
_FIX_BIN_S = 0.5
_MEDIAN_FIXES = 21
# Pings are placed across a gap in the fixes of twice this, and so far beyond the first and the last.
_MOST_S_FROM_FIX = 5
_HEADING_SMOOTHING_S = 0.5
_MOST_CRAB = math.radians(45)
_LONGEST_LAYBACK_M = 20_000


class Fixes(NamedTuple):
    """`points` is (pings, 2), with NaN where a ping has no fix."""

    points: Floats
    in_degrees: bool
    of_ship: bool
    """Whether the layback is still to be applied."""

    @property
    def middle(self) -> Floats:
        """One of the fixes' own values, since a mean would fail across the date line."""
        return np.asarray(np.nanquantile(self.points, 0.5, axis=0, method="lower"))


class Track(NamedTuple):
    """The sonar's place in metres, and the unit vector to starboard: (pings, 2), NaN where unknown."""

    points: Floats
    starboard: Floats


def fixes_of(line: Line) -> Fixes | None:
    """The sonar's own fixes, or else the ship's. None if the file logs too few."""
    sensor, ship = (_points(line.log, who) for who in ("sensor", "ship"))
    points = ship if np.isfinite(ship).sum() > 2 * np.isfinite(sensor).sum() else sensor
    known = points[np.isfinite(points[:, 0])]
    if len(np.unique(known, axis=0)) < 2:
        return None
    steps = np.abs(np.diff(known, axis=0)).max(axis=1)
    # The header is often wrong about the units. No sonar moves a thousandth of a degree between fixes.
    in_degrees = bool((np.median(np.abs(known), axis=0) <= (360, 90)).all()) and bool(
        line.says_degrees or np.median(steps[steps > 0]) < 1e-3
    )
    unit_m = _DEGREE_M if in_degrees else 1
    apart = np.abs(sensor - ship).max(axis=1)
    apart = apart[np.isfinite(apart)] * unit_m
    fixes = Fixes(points, in_degrees, of_ship=points is ship or not len(apart) or bool(np.median(apart) < 1))
    away = np.abs(points - fixes.middle)
    if in_degrees:
        away[:, 0] = np.minimum(away[:, 0], np.abs(360 - away[:, 0]))
        away[np.abs(points[:, 1]) > 90] = np.inf
    points[~(away.max(axis=1) * unit_m < _FARTHEST_FIX_M)] = np.nan
    return fixes if np.isfinite(points).any() else None


def _points(log: Records, who: str) -> Floats:
    points = np.column_stack([log[f"{who}_x"], log[f"{who}_y"]])
    points[~((np.abs(points) < 1e9).all(axis=1) & points.any(axis=1))] = np.nan
    return points


def local_utm(longitude: float, latitude: float) -> CRS:
    return CRS.from_epsg((32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6))


def track_of(log: Records, fixes: Fixes, utm: CRS | None, layback_m: float | None) -> Track | None:
    """The smoothed track, in `utm` if the fixes are in degrees. None if the sonar hardly moves.

    `layback_m` overrides the distance from the logged position back to the sonar.
    """
    points, north = fixes.points, 0.0
    if utm is not None:
        points = transformed(points, WGS_84, utm)
        here, ahead = transformed(fixes.middle - np.array([[0, 1e-4], [0, 0]]), WGS_84, utm)
        north = math.atan2(*(ahead - here))
    times = _even_times(log["time_s"])
    known = np.flatnonzero(np.isfinite(points[:, 0]))
    # A receiver slower than the sonar repeats its last fix, which was true when it first came.
    fresh = known[np.r_[True, np.diff(points[known], axis=0).any(axis=1)]]
    fresh = fresh[_plausible(points[fresh])]
    if len(fresh) < 2 or np.ptp(points[fresh], axis=0).max() < _SHORTEST_TRACK_M:
        return None
    path = _smoothed_path(times[fresh], points[fresh])
    places, velocities = path(times), path(times, 1)
    headings = np.arctan2(*velocities.T)
    laybacks = np.full(len(log), layback_m) if layback_m is not None else fixes.of_ship * _laybacks(log)
    if (logged := _logged_headings(log["heading"], north, headings, times)) is not None:
        headings = logged
    elif laybacks.any():
        headings = _towed_headings(places, headings[0], laybacks)
    forward = np.column_stack([np.sin(headings), np.cos(headings)])
    places -= laybacks[:, None] * forward
    places[~_near(times, times[fresh])] = np.nan
    return Track(places, forward[:, ::-1] * (1, -1))


def _even_times(logged: Floats) -> Floats:
    """Seconds that rise with every ping, from a clock that may be coarse, unset or set back."""
    ticks = np.flatnonzero(np.r_[False, np.diff(logged) > 0])
    pings, seconds = np.diff(ticks), np.diff(logged[ticks])
    if not (sound := seconds > 0).any():
        return np.arange(len(logged)) * _USUAL_PING_S
    intervals = seconds / pings
    steps = np.full(len(logged), usual := np.median(intervals[sound]))
    steps[ticks[0] + 1 : ticks[-1] + 1] = np.repeat(np.where(sound, intervals.clip(max=3600), usual), pings)
    return np.cumsum(steps)


def _plausible(points: Floats) -> Booleans:
    """False for fixes that leap away from their neighbours."""
    if len(points) < _FEWEST_FIXES:
        return np.ones(len(points), bool)
    step = np.median(np.hypot(*np.diff(points, axis=0).T))
    medians = ndimage.median_filter(points, (_MEDIAN_FIXES, 1), mode="mirror")
    return np.asarray(np.hypot(*(points - medians).T) < 5 + _MEDIAN_FIXES / 2 * step)


def _smoothed_path(times: Floats, points: Floats) -> BSpline:
    """A cubic smoothing spline: the noisier the fixes, the stiffer. Those far from it get no say."""
    bins = np.unique(times // _FIX_BIN_S, return_inverse=True)[1]
    times, *axes = (np.bincount(bins, each) / np.bincount(bins) for each in (times, *points.T))
    points = np.column_stack(axes)
    if len(times) < _FEWEST_FIXES:
        return BSpline(np.repeat([times[0], times[-1] + 1e-6], 2), points[[0, -1]], 1)
    # A fix's distance from the line between its neighbours measures the noise.
    shares = ((times[1:-1] - times[:-2]) / (times[2:] - times[:-2]))[:, None]
    noise = np.median(np.hypot(*(points[1:-1] - points[:-2] - shares * (points[2:] - points[:-2])).T))
    stiffness = (0.7 + 3 * math.sqrt(noise)) ** 4 / np.median(np.diff(times))
    weights = np.ones(len(times))
    for _ in range(3):
        splines = [make_smoothing_spline(times, axis - axis[0], weights, stiffness) for axis in axes]
        path = BSpline(splines[0].t, np.column_stack([each.c for each in splines]) + points[0], 3)
        errors = np.hypot(*(path(times) - points).T)
        if not (wild := errors > max(1 + 4 * noise, errors[weights == 1].max() / 3))[weights == 1].any():
            break
        weights[wild] = 1e-4
    return path


def _near(times: Floats, fixed: Floats) -> Booleans:
    after = np.searchsorted(fixed, times).clip(1, len(fixed) - 1)
    reach = max(_MOST_S_FROM_FIX, float(np.median(np.diff(fixed))))
    nearest = np.minimum(np.abs(times - fixed[after - 1]), np.abs(times - fixed[after]))
    within = (times > fixed[0]) & (times < fixed[-1]) & (fixed[after] - fixed[after - 1] <= 2 * reach)
    return np.asarray(within | (nearest <= 1.5 * np.median(np.diff(fixed)) + 0.5))


def _laybacks(log: Records) -> Floats:
    """The logged layback or, failing that, the reach of a straight cable."""
    logged, cable, depth = (
        np.nan_to_num(log[name], posinf=0, neginf=0) for name in ("layback_m", "cable_m", "depth_m")
    )
    laybacks = np.abs(logged) if logged.any() else np.sqrt(np.maximum(cable**2 - depth**2, 0))
    return np.asarray(
        ndimage.median_filter(laybacks.clip(0, _LONGEST_LAYBACK_M), _MEDIAN_FIXES, mode="mirror")
    )


def _logged_headings(degrees: Floats, north: float, courses: Floats, times: Floats) -> Floats | None:
    """The compass, smoothed and from grid north. None if it is unset, or at odds with the course."""
    known = np.flatnonzero((np.abs(degrees) <= 720) & (degrees != 0))
    if 2 * len(known) < len(degrees):
        return None
    headings = np.interp(times, times[known], np.unwrap(np.radians(degrees[known]))) + north
    if np.quantile(np.cos(headings - courses), 0.25) < math.cos(_MOST_CRAB):
        return None
    pings = _HEADING_SMOOTHING_S / np.median(np.diff(times))
    return np.asarray(ndimage.gaussian_filter1d(ndimage.median_filter(headings, 5), pings, mode="nearest"))


def _towed_headings(ship: Floats, first: float, laybacks: Floats) -> Floats:
    """A towfish points at the ship, and so cuts the inside of a turn."""
    headings = [first]
    for (east, north), layback in zip(np.diff(ship, axis=0).tolist(), laybacks[1:].tolist(), strict=True):
        last = headings[-1]
        headings.append(math.atan2(east + layback * math.sin(last), north + layback * math.cos(last)))
    return np.array(headings)
