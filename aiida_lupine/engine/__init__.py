"""Running in the foreground, and every use of AiiDA's private parts."""
