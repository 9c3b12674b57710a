def test_delivers(shares):
    """The learned policy delivers the passenger from at least 60% of the starts."""
    assert shares["delivering"] >= 0.6
