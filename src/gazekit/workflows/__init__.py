"""The jobs that span layers."""
