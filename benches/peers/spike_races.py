"""Races."""

from race import Races

RACES: Races = {}
