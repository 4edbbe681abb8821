"""Trains, reports and verifies an output folder, whichever command or program asks."""
