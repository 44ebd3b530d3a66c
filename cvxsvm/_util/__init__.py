"""Helpers with no SVM in them."""
