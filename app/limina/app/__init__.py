"""The room for the GitHub App and its APIs. It may import `core`, never `action`."""
