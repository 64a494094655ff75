"""What lets the next run go on where this one stopped: the transcript and the unfinished edits.

It is a convenience. Without it, a run starts a fresh conversation from the brief.
"""
