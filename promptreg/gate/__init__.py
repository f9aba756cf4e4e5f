"""May the candidate ship: rules, triage and verdicts."""
