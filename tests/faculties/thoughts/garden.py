TOLD = "A frost would kill all my seedlings."
REMARK = "Frost is forecast tonight."
CONCLUSION = "The seedlings need a fleece cover before dark."
NOTES = """# Cold nights

Frost kills young seedlings because ice bursts their cells.

# Bicycles

Check the chain for rust every month.
"""


def seq_of(persona, text):
    return next(item.seq for item in persona.thoughts.list() if item.text == text)
