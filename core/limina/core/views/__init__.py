"""How a mission looks to people: on its branch, on its issue and in its pull request."""
