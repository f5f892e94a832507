"""The page on which people score stored trials from their videos."""
