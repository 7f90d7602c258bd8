"""What the routes share: the gate, bodies, problem documents, waiting, metrics and the OpenAPI document."""
