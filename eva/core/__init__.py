"""Values, interfaces and errors that every layer shares."""
