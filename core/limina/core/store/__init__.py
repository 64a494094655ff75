"""A mission's branch as a database: snapshots to read, and transactions to write."""
