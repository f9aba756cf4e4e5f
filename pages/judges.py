"""How far each judge model can be trusted, measured against people."""

from promptreg.ui import show
from promptreg.ui.judge_panel import judge_panel, judges_of
from promptreg.ui.picking import pick_gate


@show.page("browse")
def judges() -> None:
    if (gate := pick_gate()) is None:
        return
    if not (judged := judges_of(gate)):
        show.lead(
            "No judge model has graded these runs.",
            'Run "promptreg judge BASELINE CANDIDATE", add a judge check to the suite, or import a judge\'s labels.',
        )
    for index, entry in enumerate(judged):
        judge_panel(gate, entry, index)
