def test_the_demo_runs_twice_on_a_real_model(cli, platform):
    first = cli.json("demo")
    evidence = ["Biscuit", "3,200", "团子"]
    for turn, word in zip(first["turns"], evidence, strict=True):
        assert any(word in memory["text"] for memory in turn["memories"])
        assert turn["reply"]

    again = cli.run("demo").stdout
    for line in (
        "0 messages added",
        "2025-03-01: Ana lives in Lyon.\n",
        "1 time(s) before, and 0 after",
        " 0 problems",
        "a copy.  [beyond_capability]",
        "· Moving to Oslo ·",
        "What you know of their life",
        '?" holds that line',
        '?" leaves out that line',
    ):
        assert line in again
    assert "Nothing related" in again
    assert len(platform.sql("SELECT FROM replies WHERE persona LIKE 'demo-%'")) == len(evidence)
