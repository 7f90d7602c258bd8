"""Published experiments, repeated through the service's HTTP interface."""
