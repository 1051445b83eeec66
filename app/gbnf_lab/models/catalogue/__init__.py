"""Finding, downloading and converting model files."""
