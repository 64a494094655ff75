"""What the operations answer with, in a module named after theirs."""
