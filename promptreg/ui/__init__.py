"""The dashboard: its server, and the widgets that pages are made of."""
