"""The alphabet, scoring schemes, the packed sequence set and its readers."""
