"""Inside the field: harvest cleaning, terrain and 10 m yield maps."""
