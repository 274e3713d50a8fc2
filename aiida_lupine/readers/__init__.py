"""Users' files, as people really save them. No AiiDA."""
