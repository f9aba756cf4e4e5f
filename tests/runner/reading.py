"""Reading back what a run stored and what the gate said."""

from promptreg.runner.stored import stored_trials


def trials_of(project, name):
    return [one.trial for one in stored_trials(project.workspace, project.run(name))]


def rules(finished, kind="reasons"):
    return {finding["rule"]: finding for finding in finished.json[kind]}


def files_holding(folder, text):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]
