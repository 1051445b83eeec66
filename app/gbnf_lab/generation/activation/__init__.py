"""When the grammar takes hold of a reply, and where it stands then."""
