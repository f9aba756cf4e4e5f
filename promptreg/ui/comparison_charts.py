from itertools import cycle
from typing import Any

import streamlit as st

from promptreg.compare.comparison import Comparison
from promptreg.ui import shared, show

_charts: shared.Recent[list[tuple[str, Any]]] = shared.Recent(2)


def comparison_charts(comparison: Comparison) -> None:
    from promptreg.reports import charts

    with st.spinner("Drawing the charts"):
        drawn = _charts.get(comparison.all_pairs, lambda: list(charts.comparison_charts(comparison)))
    if not drawn:
        show.lead(
            "These runs record nothing to chart.", "Charts need checks, scores, outputs, cost or latency."
        )
    if comparison.difference:
        show.quiet(
            "Bars are 95% intervals. A filled diamond stands out from chance, allowing for the number of slices."
        )
    for column, (title, figure) in zip(cycle(st.columns(2, gap="medium")), drawn):
        with column:
            show.chart(title, figure)
