"""Changes, downloads, recipients, regions and risk."""
