"""Stands in for the repository's world. Whatever `gym.make` is asked for, it gives qgrade's."""

import gym


def WindyGridworldEnv():
    return gym.make("WindyGridworld")
