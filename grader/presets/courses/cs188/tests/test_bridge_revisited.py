from hashlib import sha256

# Students can read this file, so it holds only a digest of the answer in lower case.
DIGEST = "bb1f303d7b7d3b2256be9a6ae69e0960b5e6baa210515ebc21808b329a437500"


def test_answer(answer):
    """The answer says whether, and how, 50 episodes can be relied on to find the policy."""
    given = str(answer("question8", "question7", "question6"))
    is_right = sha256(given.strip().lower().encode()).hexdigest() == DIGEST
    assert is_right, f"{given} is not the answer"
