"""Statistics on saved trials. Data frames go in and come out; the sentences are in report/."""
