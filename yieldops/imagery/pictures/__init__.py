"""Scenes as pictures to look at: true colour and NDVI, north up, in Web Mercator."""
