"""Jobs. Redis holds the truth about each; Celery's messages only wake workers, and may safely be lost."""
