"""What an operator can see from outside: Prometheus metrics and the health endpoints. docs/metrics.md lists them."""
