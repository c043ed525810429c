"""What a person asks for: imports, edits and undoing them. The command line and the web share these."""
