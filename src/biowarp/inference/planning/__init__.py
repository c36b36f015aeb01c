"""From a network and a question to a program of messages."""
