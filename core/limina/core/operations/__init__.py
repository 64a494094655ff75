"""Everything that can be done to a mission. Each is a value, applied inside a transaction."""
