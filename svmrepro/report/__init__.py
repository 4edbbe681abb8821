"""Turns the analysis of a sweep into sentences, tables and figures. It knows no paper."""
