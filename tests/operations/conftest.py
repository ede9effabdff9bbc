from tests.operations.plant import filled_store, plant, postgres_plant, sections

__all__ = ["filled_store", "plant", "postgres_plant", "sections"]
