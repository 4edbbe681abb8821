"""A run's folder, its manifest, and the store of finished trials."""
