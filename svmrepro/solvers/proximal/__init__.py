"""PSVM and UPSVM: least squares on ±1 targets, solved directly."""
