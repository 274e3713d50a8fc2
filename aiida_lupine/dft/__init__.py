"""DFT guided by an MLIP's second derivatives: which cells to compute, and what follows from them."""
