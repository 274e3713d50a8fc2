"""The types of everything that is stored or reported. Schemas and CSV columns follow from them."""
