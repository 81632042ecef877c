"""Embedded recordings kept on disk, and the choice of those worth matching with a query."""
