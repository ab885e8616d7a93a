"""Measures fortitape beside its peers. Run it with bench/run."""
