"""The pages that judge a grammar without a model."""
