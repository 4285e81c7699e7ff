"""Exact genome comparison between two parties that never see each other's sequences."""
