"""One reader for each kind of structure file. Each gives every structure, or in its place why there is none."""
