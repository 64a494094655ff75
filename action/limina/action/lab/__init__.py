"""Where experiments happen: the sandbox, the referee and the purse, set up for one mission."""
