"""Stands in for the repository's plots, and the record that they are drawn from."""

from collections import namedtuple

EpisodeStats = namedtuple("EpisodeStats", ["episode_lengths", "episode_rewards"])


def plot_episode_stats(*arguments, **options):
    pass
