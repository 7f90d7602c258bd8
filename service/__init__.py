"""What users touch: the HTTP routes, file reading, reports and the command line."""
