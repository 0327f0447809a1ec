"""Weka's attribute-relation file format."""
