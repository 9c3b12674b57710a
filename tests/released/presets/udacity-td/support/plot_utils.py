"""Stands in for the course's plots."""


def plot_values(*arguments, **options):
    pass
