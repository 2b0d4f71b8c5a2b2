import time


def eventually(condition, patience_s=90):
    """Wait for something that another process does. The limit only ends a test that would hang."""
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
