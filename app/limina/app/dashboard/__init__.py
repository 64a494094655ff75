"""The pages for people. They show what the operations answer, and write only through the REST API."""
