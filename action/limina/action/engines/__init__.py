"""The engines that do the research: each starts a conversation, takes turns and can be steered."""
