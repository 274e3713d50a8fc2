"""Records as nodes, the store of cases, and small steps through the graph."""
