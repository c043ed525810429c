"""The district that `yieldops demo` plays: four farms in a landscape, and one season's troubles."""
