"""Rendering only: terminal tables, JSON and plots."""
