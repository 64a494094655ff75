"""The one door through which repository and agent code is run."""
