"""Aumann and Bender's low-contention consensus, one file per figure of the paper."""
