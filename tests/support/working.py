def work(persona):
    """What a worker does when it is told of the persona, until nothing is left."""
    installation = persona._installation
    installation.runtime.advance(persona.id, installation.runtime.projectors)
    while installation.runtime.derive(persona.id, installation.background_calls(persona.id)):
        installation.runtime.advance(persona.id, installation.runtime.projectors)
