"""From the graph to results, tables and audits."""
