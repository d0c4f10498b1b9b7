"""Figures of factorisations and of tables of runs, all in one style."""

from replication.reports.charts import Panel, intervals, lines, outcomes
from replication.reports.fit_charts import convergence, rank_choice
from replication.reports.pictures import coefficients, components, consensus_map, flow_chart, top_rows
from replication.reports.style import register_labels, register_looks, save

__all__ = [
    "Panel",
    "coefficients",
    "components",
    "consensus_map",
    "convergence",
    "flow_chart",
    "intervals",
    "lines",
    "outcomes",
    "rank_choice",
    "register_labels",
    "register_looks",
    "save",
    "top_rows",
]
