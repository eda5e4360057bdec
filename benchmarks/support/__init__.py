"""Peers and data that several topics share."""
