"""The family of entities, behind `EntityAccumulator`."""
