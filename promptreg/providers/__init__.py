"""Calls a model or an agent. One file a protocol."""
