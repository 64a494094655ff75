"""Limina's side of GitHub. Nothing is imported here, so that local commands never load the HTTP client."""
