"""The run folder, its manifest and the cache of finished trials."""
