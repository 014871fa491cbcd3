"""The prior in other frameworks. Each module imports its host, and nothing else imports that."""
