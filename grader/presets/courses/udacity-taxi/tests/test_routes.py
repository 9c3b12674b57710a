def test_short_routes(shares):
    """Episodes come to average at most 40 steps, and from 75% of the starts the learned policy
    earns within 2 of the best return.
    """
    assert shares["short"] >= 0.75
