"""Which values a schema allows, as shapes."""
