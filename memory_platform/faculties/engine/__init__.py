"""The state engine: a field of particles that anchors, scenes, perceptions and the mood move, tick by tick."""
